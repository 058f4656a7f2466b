import { pathOf } from '@belay/api-paths';
import { BelayError, sleep, textAt, unlessAborted } from '@belay/core';
import type { Credential, Endpoint } from './auth/access.ts';
import { hasStatus } from './http/api-error.ts';
import { KubeClient, type ClientOptions } from './client.ts';

/** The shortest that the API server grants. */
const tokenSeconds = 600;
const idleMilliseconds = 60_000;

export interface Account {
  readonly namespace: string;
  readonly name: string;
}

interface AccountClient {
  readonly client: Promise<KubeClient | undefined>;
  /** Removes it from the cache, so that later steps get a new client. */
  readonly evict: () => void;
  users: number;
  idle?: NodeJS.Timeout;
}

/**
 * Clients that act as service accounts. Each takes only the server's address, authority and proxy from ours,
 * and has its own connections, discovery and watches: the server prefers a client certificate to a token, so
 * anything shared would lend our rights. Tokens are kept in memory alone.
 */
export class ServiceAccounts {
  readonly #issuer: KubeClient;
  readonly #endpoint: Endpoint;
  readonly #options: ClientOptions;
  readonly #clients = new Map<string, AccountClient>();

  constructor(issuer: KubeClient, endpoint: Endpoint, options: ClientOptions = {}) {
    this.#issuer = issuer;
    this.#endpoint = endpoint;
    this.#options = options;
  }

  /** Runs `work` with the account's client, or with none when we may not or cannot act as it. */
  async as<T>(
    account: Account,
    signal: AbortSignal,
    work: (client: KubeClient | undefined) => Promise<T>,
  ): Promise<T> {
    const entry = this.#acquire(account);
    try {
      return await work(await unlessAborted(entry.client, signal));
    } finally {
      release(entry);
    }
  }

  close(): void {
    this.#clients.forEach(closeClient);
    this.#clients.clear();
  }

  #acquire(account: Account): AccountClient {
    const key = `${account.namespace}/${account.name}`;
    const entry = this.#clients.get(key) ?? this.#create(key, account);
    clearTimeout(entry.idle);
    entry.users++;
    return entry;
  }

  #create(key: string, account: Account): AccountClient {
    const evict = (): void => {
      if (this.#clients.get(key) === entry) this.#clients.delete(key);
    };
    const entry: AccountClient = { client: this.#connect(account, evict), evict, users: 0 };
    this.#clients.set(key, entry);
    // A refusal is not remembered: the account or the right may be there for the next step.
    entry.client.then((client) => client ?? evict(), evict);
    return entry;
  }

  /** `onRefused` is called when a renewal fails, so that later steps do not start with a token that will expire. */
  async #connect(account: Account, onRefused: () => void): Promise<KubeClient | undefined> {
    // A plain HTTP address is a proxy such as kubectl's, which adds credentials of its own.
    if (!this.#endpoint.server.startsWith('https:')) return undefined;
    let first: Credential | undefined;
    try {
      first = await this.#token(account);
    } catch (error) {
      if (hasStatus(error, 403)) return undefined;
      throw error;
    }
    const obtainCredential = async (): Promise<Credential> => {
      try {
        return first ?? (await this.#token(account));
      } catch (error) {
        onRefused();
        throw error;
      } finally {
        first = undefined;
      }
    };
    const access = { endpoint: this.#endpoint, namespace: account.namespace, obtainCredential };
    return new KubeClient(access, { ...this.#options, knownReachable: true });
  }

  async #token({ namespace, name }: Account): Promise<Credential> {
    const resource = await this.#issuer.discovery.resolveKind('v1', 'ServiceAccount');
    const path = pathOf(resource, { namespace, name, subresource: 'token' });
    const object = `ServiceAccount ${namespace}/${name}`;
    const body = { spec: { expirationSeconds: tokenSeconds } };
    // A new namespace gets its default account a moment after it appears.
    for (let triesLeft = name === 'default' ? 25 : 5; ; triesLeft--) {
      try {
        const reply = await this.#issuer.request({ method: 'POST', path, body, object });
        const token = textAt(reply, 'status', 'token');
        return { authorization: `Bearer ${token}`, renewAt: Date.now() + (tokenSeconds * 1000) / 2 };
      } catch (error) {
        if (!hasStatus(error, 404)) throw error;
        if (triesLeft === 0) throw missingAccount({ namespace, name });
        await sleep(200);
      }
    }
  }
}

export function missingAccount({ namespace, name }: Account): BelayError {
  return new BelayError('CredentialsFailed', 'the service account does not exist', {
    object: `ServiceAccount ${namespace}/${name}`,
    remedy: `Create it (kubectl create serviceaccount ${name} -n ${namespace}), or change serviceAccountName.`,
  });
}

function release(entry: AccountClient): void {
  const end = (): void => {
    entry.evict();
    closeClient(entry);
  };
  if (--entry.users === 0) entry.idle = setTimeout(end, idleMilliseconds).unref();
}

function closeClient({ client }: AccountClient): void {
  client.then((connected) => connected?.close()).catch(() => {});
}
