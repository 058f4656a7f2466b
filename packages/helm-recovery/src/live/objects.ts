import { annotationOf, metadataOf, objectAt, sameJson, type JsonObject, type KubeObject } from '@belay/core';
import type { CallOptions, KubeClient, Target } from '@belay/kube';
import { ignoreCode } from '../cluster/ignore.ts';
import { apiOf, documentsIn, groupOf, identityOf, namingLinesOf, objectsIn } from '../manifests/manifest.ts';
import { mergePatch } from '../manifests/tree.ts';
import type { ReleaseId } from '../records/history.ts';

/** What requests about one release need: the client, its namespace, and the signal and listeners of each call. */
export interface RequestScope {
  readonly client: KubeClient;
  readonly namespace: string;
  readonly calls: CallOptions;
}

/** Where a manifest's object lives; undefined when the cluster does not serve its kind. */
export async function targetOf(scope: RequestScope, object: JsonObject): Promise<Target | undefined> {
  const { client, namespace, calls } = scope;
  const { apiVersion, kind } = apiOf(object);
  const { name, namespace: own } = metadataOf(object);
  const resolving = client.discovery.resolveKind(apiVersion, kind, { ...calls, retryMissesFor: 0 });
  const resource = await resolving.catch(ignoreCode('UnknownKind'));
  return resource && name ? { resource, name, namespace: own || namespace } : undefined;
}

/** An object of a manifest, and what the cluster has of it. */
export interface LiveObject {
  /** Such as `Deployment.apps web`. */
  readonly identity: string;
  readonly target: Target;
  readonly declared: JsonObject;
  readonly live: KubeObject;
}

export async function findLive(scope: RequestScope, declared: JsonObject): Promise<LiveObject | undefined> {
  const target = await targetOf(scope, declared);
  const live = target && (await scope.client.find(target, scope.calls));
  return live && { identity: identityOf(declared, scope.namespace), target, declared, live };
}

export async function findAllLive(scope: RequestScope, declared: JsonObject[]): Promise<LiveObject[]> {
  const found = await Promise.all(declared.map((object) => findLive(scope, object)));
  return found.filter((object) => object !== undefined);
}

/** Patches as Helm's own field manager. If `live` has a resourceVersion, a change since then is a 409. */
export async function patchLive(
  { client, calls }: RequestScope,
  { target, live }: { readonly target: Target; readonly live: JsonObject },
  wanted: JsonObject,
): Promise<JsonObject> {
  if (sameJson(live, wanted)) return live;
  const patch = mergePatch(live, wanted);
  const metadata = { ...objectAt(patch, 'metadata'), resourceVersion: metadataOf(live).resourceVersion };
  return client.patch(target, 'merge', { ...patch, metadata }, { ...calls, query: { fieldManager: 'helm' } });
}

/** Deletes this very object. If another has taken its name, the server answers 409. */
export async function deleteLive(scope: RequestScope, { target, live }: LiveObject): Promise<void> {
  const preconditions = { uid: live.metadata.uid };
  await scope.client.delete(target, { propagationPolicy: 'Background', preconditions }, scope.calls);
}

/** Goes by the annotations that Helm puts on every object of a manifest. */
export function isOwnedBy(object: KubeObject, { name, namespace }: ReleaseId): boolean {
  const owner = (key: string): string | undefined => annotationOf(object, `meta.helm.sh/release-${key}`);
  return owner('name') === name && owner('namespace') === namespace;
}

/** Whether Helm has been told never to delete it. */
export function isKept(object: JsonObject): boolean {
  return annotationOf(object, resourcePolicy) === 'keep';
}

export const resourcePolicy = 'helm.sh/resource-policy';

/** The query of a server-side apply that takes over any field from another manager. */
export const forcedApply = { fieldManager: 'belay', force: 'true' };

/** What Helm deletes in going from one manifest to the other: the live objects that only the first has, unless kept. */
export async function helmWouldDelete(scope: RequestScope, from: string, to: string): Promise<LiveObject[]> {
  return (await liveOutside(scope, from, to)).filter(({ live }) => !isKept(live));
}

/** The live objects of the first manifest that the other does not have, in any API version. */
export async function liveOutside(scope: RequestScope, first: string, other: string): Promise<LiveObject[]> {
  if (first === other) return [];
  const shared = new Set(documentsIn(other).flatMap((document) => namingLinesOf(document) ?? []));
  const unmatched = documentsIn(first)
    .filter((document) => !shared.has(namingLinesOf(document) ?? ''))
    .flatMap((document) => objectsIn(document));
  const identity = (object: JsonObject): string => identityOf(object, scope.namespace);
  const others = new Set(unmatched.length > 0 ? objectsIn(other).map(identity) : []);
  const candidates = unmatched.filter((object) => !others.has(identity(object)));
  return notIn(await findAllLive(scope, candidates), other, scope.namespace);
}

/**
 * The live objects that both manifests have, one of them in the group `extensions`. Helm takes such an object for two:
 * it patches the new one, then deletes the old. Those that either manifest keeps are left out.
 */
export async function inAnotherGroup(scope: RequestScope, from: string, to: string): Promise<LiveObject[]> {
  if (![from, to].some((manifest) => manifest.includes('extensions/v1beta1'))) return [];
  const { namespace } = scope;
  const wanted = objectsIn(to).filter((object) => !isKept(object));
  const identities = new Set(wanted.map((object) => identityOf(object, namespace)));
  const others = objectsIn(from).filter((object) => !identities.has(identityOf(object, namespace)));
  return (await findAllLive(scope, others)).filter(
    (object) => !isKept(object.live) && wanted.some((declared) => isSameObject(object, declared, namespace)),
  );
}

/** The objects that the manifest does not have. */
export function notIn(objects: readonly LiveObject[], manifest: string, namespace: string): LiveObject[] {
  const others = objects.length > 0 ? objectsIn(manifest) : [];
  return objects.filter((object) => !others.some((declared) => isSameObject(object, declared, namespace)));
}

/** A cluster-scoped object may name any namespace, and some kinds are also served in the group `extensions`. */
function isSameObject({ target }: LiveObject, declared: JsonObject, namespace: string): boolean {
  const { resource } = target;
  const groups = [resource.group, groupOf(apiOf(declared))];
  return (
    resource.kind === declared.kind &&
    target.name === metadataOf(declared).name &&
    (groups[0] === groups[1] || groups.includes('extensions')) &&
    (!resource.namespaced || target.namespace === (metadataOf(declared).namespace || namespace))
  );
}

export function creationTime({ metadata }: KubeObject): number {
  return Date.parse(metadata.creationTimestamp ?? '');
}
