import { ignoreCode } from '../cluster/ignore.ts';
import type { KubeVersion } from '../compatibility/kube-version.ts';
import { removalOf } from '../compatibility/removed-apis.ts';
import { apisIn, describeApi, type ApiKind } from '../manifests/manifest.ts';
import type { RequestScope } from './objects.ts';

/** Which kinds the cluster serves, now or after an upgrade. It asks once for each kind, however many manifests have it. */
export class ServedApis {
  readonly scope: Omit<RequestScope, 'namespace'>;
  readonly #target: KubeVersion | undefined;
  readonly #answers = new Map<string, Promise<boolean>>();

  constructor(scope: Omit<RequestScope, 'namespace'>, target?: KubeVersion) {
    this.scope = scope;
    this.#target = target;
  }

  /** The kinds of a group that is only unavailable count as served. */
  now(api: ApiKind): Promise<boolean> {
    const answer = this.#answers.get(describeApi(api)) ?? this.#ask(api);
    this.#answers.set(describeApi(api), answer);
    return answer;
  }

  /** Whether the target version has removed it. */
  isRemovedAhead(api: ApiKind): boolean {
    return this.#target?.isAhead === true && (removalOf(api)?.minor ?? Infinity) <= this.#target.minor;
  }

  /** The kinds in these manifests that are not served now, or will not be by the target version. */
  async removedIn(parts: readonly { readonly manifest: string }[]): Promise<ApiKind[]> {
    const apis = apisIn(parts.map(({ manifest }) => manifest).join('\n---\n'));
    const served = await Promise.all(apis.map((api) => this.now(api)));
    return apis.filter((api, index) => !served[index] || this.isRemovedAhead(api));
  }

  async #ask({ apiVersion, kind }: ApiKind): Promise<boolean> {
    const { client, calls } = this.scope;
    const resolving = client.discovery.resolveKind(apiVersion, kind, { ...calls, retryMissesFor: 0 });
    const found = resolving.catch(ignoreCode('UnknownKind')).then((resource) => resource !== undefined);
    return (await found.catch(ignoreCode('GroupUnavailable'))) ?? true;
  }
}
