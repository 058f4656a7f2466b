import { BelayError, readTextFile, unlessAborted, type Signals } from '@belay/core';
import type { Credential } from './access.ts';
import { runExecPlugin, type PluginContext } from './exec-plugin.ts';
import type { UserEntry } from './kubeconfig-file.ts';

/** Token and certificate files are rotated in place, so they are read again this often. */
const rereadAfter = 60_000;
const renewAgainAfter = 5000;

/** The current credential of a kubeconfig user. A plugin runs only when nothing else is given, as in kubectl. */
export async function credentialOf(user: UserEntry, context: PluginContext): Promise<Credential> {
  const cert = await pemOf(user['client-certificate-data'], user['client-certificate']);
  const key = await pemOf(user['client-key-data'], user['client-key']);
  if (cert !== undefined && key === undefined) {
    throw new BelayError('InvalidKubeconfig', 'the user has a client certificate but no key', {
      remedy: 'Add client-key or client-key-data to the kubeconfig.',
    });
  }
  const authorization = await authorizationOf(user);
  if (authorization === undefined && cert === undefined && user.exec)
    return runExecPlugin(user.exec, context);
  return { authorization, cert, key, renewAt: Date.now() + rereadAfter };
}

export async function pemOf(
  base64: string | undefined,
  file: string | undefined,
): Promise<string | undefined> {
  if (base64) return Buffer.from(base64, 'base64').toString();
  return file ? readTextFile(file) : undefined;
}

async function authorizationOf(user: UserEntry): Promise<string | undefined> {
  const token = await tokenOf(user);
  if (token) return `Bearer ${token.trim()}`;
  if (user.username)
    return `Basic ${Buffer.from(`${user.username}:${user.password ?? ''}`).toString('base64')}`;
  const provider = user['auth-provider'];
  return provider && (await import('./auth-provider.ts')).authorizationFrom(provider);
}

/** As in kubectl, the file comes first and a written token stands in for it. */
async function tokenOf({ token, tokenFile }: UserEntry): Promise<string | undefined> {
  if (!tokenFile) return token;
  try {
    const stored = (await readTextFile(tokenFile)).trim();
    if (stored !== '') return stored;
    throw new BelayError('CredentialsFailed', 'the token file is empty', { object: tokenFile });
  } catch (error) {
    if (token) return token;
    throw error;
  }
}

/** Keeps a credential until it is due or refused, and obtains one at a time. */
export class CredentialCache {
  readonly #obtain: () => Promise<Credential>;
  #current: Credential | undefined;
  #pending: Promise<Credential> | undefined;

  constructor(obtain: () => Promise<Credential>) {
    this.#obtain = obtain;
  }

  async get(signals: Signals): Promise<Credential> {
    if (this.#current !== undefined && Date.now() < (this.#current.renewAt ?? Infinity)) return this.#current;
    this.#pending ??= this.#renew().finally(() => (this.#pending = undefined));
    return unlessAborted(this.#pending, signals);
  }

  /** A file may be caught halfway through its rotation, so the old credential serves until it is refused. */
  async #renew(): Promise<Credential> {
    try {
      this.#current = await this.#obtain();
    } catch (error) {
      if (this.#current === undefined) throw error;
      this.#current = { ...this.#current, renewAt: Date.now() + renewAgainAfter };
    }
    return this.#current;
  }

  /** Many requests may report the same refusal; only the first discards anything. */
  refused(credential: Credential): void {
    if (this.#current === credential) this.#current = undefined;
  }
}
