import { BelayError, textAt } from '@belay/core';
import { hasStatus, type Credential, type KubeClient } from '@belay/kube';
import { kubernetesUserOf, type Identity } from '../caller.ts';
import { ExpiringCache } from './expiring-cache.ts';
import { withoutWaiting } from './own-requests.ts';
import type { Person } from './person.ts';
import { describeAccount, firstMatch, ruleAccountsIn, type RuleAccount } from './rules.ts';
import type { SsoSettings } from './settings.ts';

/** The shortest that the API server grants. */
const tokenSeconds = 600;
const namespacePattern = /^[a-z\d]([-a-z\d]{0,61}[a-z\d])?$/;

/** Finds the service account that a person acts as, and gets its tokens. */
export class Accounts {
  readonly #client: KubeClient;
  readonly #warn: (problem: string) => void;
  readonly #byNamespace = new ExpiringCache<RuleAccount[]>(2000);
  readonly #ownIdentity = new ExpiringCache<Identity | undefined>(3_600_000);

  /** `client` has the server's own rights. */
  constructor(client: KubeClient, warn: (problem: string) => void) {
    this.#client = client;
    this.#warn = warn;
  }

  /** Undefined if no rule of the login namespace matches. `namespace` is the one that the request is about. */
  async choose(sso: SsoSettings, person: Person, namespace = ''): Promise<RuleAccount | undefined> {
    const login = await firstMatch(await this.#list(sso.loginNamespace), person);
    if (login === undefined) return undefined;
    const delegates = sso.delegates && namespace !== sso.loginNamespace && namespacePattern.test(namespace);
    const delegated = delegates ? await this.#delegated(namespace, person) : undefined;
    const account = delegated && delegated.precedence > login.precedence ? delegated : login;
    const own = await this.#ownIdentity.get('', () => kubernetesUserOf(this.#client, withoutWaiting()));
    if (own?.serviceAccountNamespace !== account.namespace || own.serviceAccountName !== account.name)
      return account;
    throw new BelayError('Usage', "it has an rbac-rule, but it is the controller's own account", {
      object: describeAccount(account),
      remedy: 'Move the annotation to an account that is meant for people.',
    });
  }

  async credentialOf(account: RuleAccount): Promise<Credential> {
    const reply = await this.#client.request({
      ...withoutWaiting(),
      method: 'POST',
      path: `/api/v1/namespaces/${account.namespace}/serviceaccounts/${account.name}/token`,
      body: { spec: { expirationSeconds: tokenSeconds } },
      object: describeAccount(account),
    });
    const renewAt = Date.now() + (tokenSeconds * 1000) / 2;
    return { authorization: `Bearer ${textAt(reply, 'status', 'token')}`, renewAt };
  }

  /** As in Argo, a broken rule here leaves the person with the account that they signed in with. */
  async #delegated(namespace: string, person: Person): Promise<RuleAccount | undefined> {
    const accounts = await this.#list(namespace, { isOptional: true });
    return firstMatch(accounts, person).catch((error: unknown) => {
      this.#warn(BelayError.from(error).message);
      return undefined;
    });
  }

  /** Delegation is limited to some namespaces by letting the server list the accounts of only those. */
  #list(namespace: string, { isOptional = false } = {}): Promise<RuleAccount[]> {
    return this.#byNamespace.get(namespace, async () => {
      const options = { ...withoutWaiting(), metadataOnly: true };
      const resource = await this.#client.discovery.resolveKind('v1', 'ServiceAccount', options);
      try {
        return ruleAccountsIn((await this.#client.list({ resource, namespace }, options)).items, this.#warn);
      } catch (error) {
        if (isOptional && hasStatus(error, 403)) return [];
        throw error;
      }
    });
  }
}
