import { secretsIn } from '@belay/archive';
import { BelayError, sleep } from '@belay/core';
import type { Endpoint, KubeClient } from '@belay/kube';
import type { FastifyBaseLogger } from 'fastify';
import { HttpError } from '../../http/errors.ts';
import { sha256 } from '../authenticator.ts';
import { CallerCache } from '../caller-cache.ts';
import { Caller, nameOf } from '../caller.ts';
import { Accounts } from './accounts.ts';
import type { Attempt } from './attempt.ts';
import { ExpiringCache } from './expiring-cache.ts';
import { withoutWaiting } from './own-requests.ts';
import { sessionIssuer, type Person } from './person.ts';
import type { Provider } from './provider.ts';
import type { RuleAccount } from './rules.ts';
import { newCookie, type Session, type SessionKey } from './session-format.ts';
import { SessionStore } from './session-store.ts';
import type { OAuthClient, SsoSettings } from './settings.ts';

const defaultSessionMilliseconds = 10 * 3_600_000;
const recheckMilliseconds = 3000;

export interface SingleSignOnOptions {
  /** The server's own rights. They keep sessions, read rules and request tokens, and no route runs with them. */
  readonly client: KubeClient;
  readonly endpoint: Endpoint;
  readonly log: Pick<FastifyBaseLogger, 'info' | 'warn'>;
}

/** A request that comes with a session, or from a browser that should have one. */
export interface SessionRequest {
  readonly sso: SsoSettings;
  readonly cookie: string | undefined;
  /** The namespace that it is about. */
  readonly namespace?: string | undefined;
}

/** Lets a person act as a service account, for as long as their session and its rule last. */
export interface Grant extends Session {
  readonly account: RuleAccount;
}

/** Signs people in and out, and turns a session into a caller. Every error that it throws is fit to show to anyone. */
export class SingleSignOn {
  readonly #options: SingleSignOnOptions;
  readonly #accounts: Accounts;
  readonly #callers = new CallerCache();
  readonly #clients = new ExpiringCache<OAuthClient>(5000);
  readonly #providers = new ExpiringCache<Provider>(5000);
  readonly #warnings = new ExpiringCache<void>(60_000);
  /** Whose each recently used session is, by its cookie's digest. It serves only the rate limit. */
  readonly #subjects = new Map<string, { readonly subject: string; readonly expiry: NodeJS.Timeout }>();

  constructor(options: SingleSignOnOptions) {
    this.#options = options;
    this.#accounts = new Accounts(options.client, (problem) => this.#warn(problem));
  }

  authorizationUrl(sso: SsoSettings, attempt: Attempt, redirectUrl: string): Promise<string> {
    return this.#explaining('Single sign-on is not available', async () =>
      (await this.#providerOf(sso)).authorizationUrl(attempt, redirectUrl),
    );
  }

  /** Finishes an attempt, and resolves to the new session's cookie. A person who matches no rule gets none. */
  signIn(sso: SsoSettings, attempt: Attempt, callback: URL): Promise<{ cookie: string; seconds: number }> {
    return this.#explaining('Your sign-in could not be completed', async () => {
      const provider = await this.#providerOf(sso);
      const person = await provider.identify(callback, attempt, (problem) => this.#warn(problem));
      const account = await this.#accounts.choose(sso, person);
      const { log } = this.#options;
      if (account === undefined) {
        log.info({ ...logFields(person), groups: person.groups.slice(0, 100) }, 'no rbac-rule matches');
        throw noRuleFor(person);
      }
      const [cookie, milliseconds] = [newCookie(), sso.sessionExpiry || defaultSessionMilliseconds];
      const store = this.#storeOf(sso);
      await store.create({ person, expiresAt: Date.now() + milliseconds }, await this.#keyOf(sso, cookie));
      store.prune(person.subject).catch((error: unknown) => {
        this.#warn(`old sessions cannot be deleted: ${BelayError.from(error).message}`);
      });
      log.info({ ...logFields(person, account), groupCount: person.groups.length }, 'signed in');
      return { cookie, seconds: milliseconds / 1000 };
    });
  }

  signOut(sso: SsoSettings, cookie: string): Promise<void> {
    return this.#explaining('Your session could not be ended', () => this.#storeOf(sso).delete(cookie));
  }

  /** Throws 401 unless the session lasts and a rule matches its person. */
  authorize({ sso, cookie, namespace }: SessionRequest): Promise<Grant> {
    return this.#explaining('Your session cannot be checked', async () => {
      const session = cookie && (await this.#storeOf(sso).find(await this.#keyOf(sso, cookie)));
      if (!cookie || !session) throw sessionEnded();
      this.#remember(cookie, session.person);
      const account = await this.#accounts.choose(sso, session.person, namespace);
      if (account === undefined) throw noRuleFor(session.person);
      return { ...session, account };
    });
  }

  /** Rejects once the grant no longer holds. `current` gives the request with the settings of that moment. */
  async untilRevoked(
    grant: Grant,
    current: () => SessionRequest | undefined,
    signal: AbortSignal,
  ): Promise<never> {
    for (;;) {
      await sleep(Math.min(recheckMilliseconds, grant.expiresAt - Date.now()), signal);
      const request = current();
      if (request === undefined || Date.now() >= grant.expiresAt) throw sessionEnded();
      const { account } = await this.authorize(request);
      if (account.uid !== grant.account.uid)
        throw new HttpError(410, 'You now act as another service account', 'Ask again.');
    }
  }

  /** People who act as one account share no token, connection or cache. */
  callerOf({ person, account }: Grant): Caller {
    const { namespace, name, uid } = account;
    const identity = {
      ...person,
      issuer: sessionIssuer,
      serviceAccountNamespace: namespace,
      serviceAccountName: name,
    };
    const obtainCredential = (): ReturnType<Accounts['credentialOf']> =>
      this.#explaining('No token can be had for your service account', () =>
        this.#accounts.credentialOf(account),
      );
    return this.#callers.use(
      sha256(JSON.stringify([uid, person])).toString('hex'),
      () =>
        new Caller({ endpoint: this.#options.endpoint, namespace: 'default', obtainCredential }, identity),
    );
  }

  /** Kubernetes' audit log names only the service account, so this says who was behind a change. */
  logChange({ person, account }: Grant, request: string): void {
    this.#options.log.info({ ...logFields(person, account), request }, 'a change was requested');
  }

  /** The same for all of a person's sessions. Undefined until this one has been found to be good. */
  rateLimitKey(cookie: string | undefined): string | undefined {
    const known = this.#subjects.get(sha256(cookie).toString('hex'));
    return known && `person ${known.subject}`;
  }

  close(): void {
    this.#callers.close();
  }

  #remember(cookie: string, { subject }: Person): void {
    const key = sha256(cookie).toString('hex');
    const expiry =
      this.#subjects.get(key)?.expiry.refresh() ?? setTimeout(() => this.#subjects.delete(key), 60_000);
    this.#subjects.set(key, { subject, expiry: expiry.unref() });
  }

  #storeOf({ ownNamespace }: SsoSettings): SessionStore {
    return new SessionStore(this.#options.client, ownNamespace);
  }

  /** A session lasts only while the provider and the client are those that it began with. */
  async #keyOf(sso: SsoSettings, cookie: string): Promise<SessionKey> {
    const { id, secret } = await this.#clientOf(sso);
    return { cookie, serverSecret: JSON.stringify([sso.issuer, id, secret]) };
  }

  #clientOf({ ownNamespace, clientId, clientSecret }: SsoSettings): Promise<OAuthClient> {
    return this.#clients.get(JSON.stringify([clientId, clientSecret]), async () => {
      const read = secretsIn(this.#options.client, ownNamespace, withoutWaiting());
      return { id: await read(clientId), secret: await read(clientSecret) };
    });
  }

  #providerOf(sso: SsoSettings): Promise<Provider> {
    return this.#providers.get(JSON.stringify(sso), async () => {
      const { Provider } = await import('./provider.ts');
      return Provider.discover(sso, await this.#clientOf(sso));
    });
  }

  /** A fault in the settings, the provider or the server's own rights goes to the log, and is a 503 for the person. */
  async #explaining<T>(reason: string, work: () => Promise<T>): Promise<T> {
    try {
      return await work();
    } catch (thrown) {
      if (thrown instanceof HttpError) throw thrown;
      const error = BelayError.from(thrown);
      this.#warn(error.message);
      if (error.code === 'Unreachable')
        throw new HttpError(503, 'The API server cannot be reached', 'Try again later.');
      throw new HttpError(
        503,
        reason,
        "Try again later. An administrator can find the cause in the controller's log.",
      );
    }
  }

  /** The page repeats a request that fails, so each problem is logged once a minute. */
  #warn(problem: string): void {
    void this.#warnings.get(problem, async () => this.#options.log.warn({}, `single sign-on: ${problem}`));
  }
}

function sessionEnded(): HttpError {
  return new HttpError(401, 'Your session has ended', 'Sign in again.');
}

function noRuleFor(person: Person): HttpError {
  const reason = `No rule gives ${nameOf(person)} access to Belay`;
  return new HttpError(401, reason, 'Ask an administrator for access, and then sign in again.');
}

function logFields({ subject, email }: Person, account?: RuleAccount): object {
  return { subject, email, serviceAccount: account && `${account.namespace}/${account.name}` };
}
