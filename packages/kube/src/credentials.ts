import { BelayError, readTextFile, unlessAborted } from '@belay/core';
import type { Credential } from './access.ts';
import { runExecPlugin, type PluginContext } from './exec-plugin.ts';
import type { AuthProvider, UserEntry } from './kubeconfig-file.ts';

/** Token and certificate files are rotated in place, so they are read again this often. */
const rereadAfter = 60_000;

/** What a kubeconfig's user presents now. A plugin runs only when nothing else is given, as in kubectl. */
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
  const token = user.tokenFile ? await readTextFile(user.tokenFile) : user.token;
  if (token) return `Bearer ${token.trim()}`;
  if (user.username)
    return `Basic ${Buffer.from(`${user.username}:${user.password ?? ''}`).toString('base64')}`;
  return user['auth-provider'] && providerAuthorization(user['auth-provider']);
}

async function providerAuthorization({ name, config }: AuthProvider): Promise<string> {
  const { authorizationFrom } = await import('./auth-provider.ts');
  const authorization = await authorizationFrom(name, config ?? {});
  if (authorization !== undefined) return authorization;
  throw new BelayError('CredentialsFailed', `the auth provider '${name}' has no valid token`, {
    remedy: 'Run any kubectl command to renew it, or move this user to an exec plugin.',
  });
}

/** Keeps a credential until it is due or refused, and obtains one at a time. */
export class CredentialCache {
  readonly #obtain: () => Promise<Credential>;
  #current: Credential | undefined;
  #pending: Promise<Credential> | undefined;

  constructor(obtain: () => Promise<Credential>) {
    this.#obtain = obtain;
  }

  async get(signal: AbortSignal | undefined): Promise<Credential> {
    if (this.#current !== undefined && Date.now() < (this.#current.renewAt ?? Infinity)) return this.#current;
    this.#pending ??= this.#obtain()
      .then((credential) => (this.#current = credential))
      .finally(() => (this.#pending = undefined));
    return unlessAborted(this.#pending, signal);
  }

  /** Many requests may report the same refusal; only the first discards anything. */
  refused(credential: Credential): void {
    if (this.#current === credential) this.#current = undefined;
  }
}
