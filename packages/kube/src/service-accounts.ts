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

interface Loan {
  readonly client: Promise<KubeClient | undefined>;
  /** Makes later steps start a new loan. */
  readonly forget: () => void;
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
  readonly #loans = new Map<string, Loan>();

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
    const loan = this.#borrow(account);
    try {
      return await work(await unlessAborted(loan.client, signal));
    } finally {
      giveBack(loan);
    }
  }

  close(): void {
    this.#loans.forEach(closeLoan);
    this.#loans.clear();
  }

  #borrow(account: Account): Loan {
    const key = `${account.namespace}/${account.name}`;
    const loan = this.#loans.get(key) ?? this.#lend(key, account);
    clearTimeout(loan.idle);
    loan.users++;
    return loan;
  }

  #lend(key: string, account: Account): Loan {
    const forget = (): void => {
      if (this.#loans.get(key) === loan) this.#loans.delete(key);
    };
    const loan: Loan = { client: this.#connect(account, forget), forget, users: 0 };
    this.#loans.set(key, loan);
    // A refusal is not remembered: the account or the right may be there for the next step.
    loan.client.then((client) => client ?? forget(), forget);
    return loan;
  }

  /** `onRefused` is told when a renewal fails, so that later steps do not start on a token that cannot last. */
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
        const token = textAt(
          await this.#issuer.request({ method: 'POST', path, body, object }),
          'status',
          'token',
        );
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

function giveBack(loan: Loan): void {
  const end = (): void => {
    loan.forget();
    closeLoan(loan);
  };
  if (--loan.users === 0) loan.idle = setTimeout(end, idleMilliseconds).unref();
}

function closeLoan({ client }: Loan): void {
  client.then(
    (found) => found?.close(),
    () => {},
  );
}
