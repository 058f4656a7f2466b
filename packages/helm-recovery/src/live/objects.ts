import { BelayError, isJsonObject, objectAt, sameJson, textAt, type JsonObject } from '@belay/core';
import { uidOf, versionOf, type CallOptions, type KubeClient, type Target } from '@belay/kube';
import type { Release } from '../records/history.ts';
import { apiOf, documentsIn, groupOf, identityOf, namingLinesOf, objectsIn } from '../manifests/manifest.ts';

/** Where and how to look for a release's objects. */
export interface RequestScope {
  readonly client: KubeClient;
  readonly namespace: string;
  readonly calls: CallOptions;
}

/** Where a manifest's object lives; undefined when the cluster does not serve its kind. */
export async function targetOf(
  { client, namespace, calls }: RequestScope,
  object: JsonObject,
): Promise<Target | undefined> {
  const { apiVersion, kind } = apiOf(object);
  const name = textAt(object, 'metadata', 'name');
  try {
    const resource = await client.discovery.resolveKind(apiVersion, kind, { ...calls, patience: 0 });
    return name
      ? { resource, name, namespace: textAt(object, 'metadata', 'namespace') || namespace }
      : undefined;
  } catch (error) {
    if (error instanceof BelayError && error.code === 'UnknownKind') return undefined;
    throw error;
  }
}

/** An object of a manifest, and what the cluster has of it. */
export interface LiveObject {
  /** Such as `Deployment.apps web`. */
  readonly identity: string;
  readonly target: Target;
  readonly declared: JsonObject;
  readonly live: JsonObject;
}

export async function findLive(scope: RequestScope, declared: JsonObject): Promise<LiveObject | undefined> {
  const target = await targetOf(scope, declared);
  const live = target && (await scope.client.find(target, scope.calls));
  return live && { identity: identityOf(declared, scope.namespace), target, declared, live };
}

/** Changes an object as Helm's own field manager, unless it has changed since it was read. Resolves to the result. */
export async function patchLive(
  { client, calls }: RequestScope,
  { target, live }: LiveObject,
  wanted: JsonObject,
): Promise<JsonObject> {
  if (sameJson(live, wanted)) return live;
  const patch = mergePatch(live, wanted);
  const metadata = { ...objectAt(patch, 'metadata'), resourceVersion: versionOf(live) };
  return client.patch(target, 'merge', { ...patch, metadata }, { ...calls, query: { fieldManager: 'helm' } });
}

/** Deletes this very object. If another has taken its name, the server answers 409. */
export async function deleteLive(
  { client, calls }: RequestScope,
  { target, live }: Pick<LiveObject, 'target' | 'live'>,
): Promise<void> {
  await client.delete(
    target,
    { propagationPolicy: 'Background', preconditions: { uid: uidOf(live) } },
    calls,
  );
}

/** The JSON merge patch that turns one object into the other. */
function mergePatch(from: JsonObject, to: JsonObject): JsonObject {
  const keys = [...new Set([...Object.keys(from), ...Object.keys(to)])].filter(
    (key) => !sameJson(from[key], to[key]),
  );
  return Object.fromEntries(
    keys.map((key) => {
      const [before, after = null] = [from[key], to[key]];
      return [key, isJsonObject(before) && isJsonObject(after) ? mergePatch(before, after) : after];
    }),
  );
}

/** By the annotations that Helm puts on every object of a manifest. */
export function isOwnedBy(object: JsonObject, { name, namespace }: Release): boolean {
  const annotation = (key: string): string | undefined =>
    textAt(object, 'metadata', 'annotations', `meta.helm.sh/release-${key}`);
  return annotation('name') === name && annotation('namespace') === namespace;
}

/** Whether Helm has been told never to delete it. */
export function isKept(object: JsonObject): boolean {
  return textAt(object, 'metadata', 'annotations', resourcePolicy) === 'keep';
}

export const resourcePolicy = 'helm.sh/resource-policy';

/** The live objects that only the first manifest has, and that Helm has not been told to keep. */
export async function onlyIn(scope: RequestScope, manifest: string, other: string): Promise<LiveObject[]> {
  return (await liveOutside(scope, manifest, other)).filter(({ live }) => !isKept(live));
}

/** The live objects of the first manifest that the other does not have, under any name for them. */
export async function liveOutside(
  scope: RequestScope,
  manifest: string,
  other: string,
): Promise<LiveObject[]> {
  if (manifest === other) return [];
  const shared = new Set(documentsIn(other).flatMap((document) => namingLinesOf(document) ?? []));
  const unmatched = documentsIn(manifest)
    .filter((document) => !shared.has(namingLinesOf(document) ?? ''))
    .flatMap((document) => objectsIn(document));
  const identity = (object: JsonObject): string => identityOf(object, scope.namespace);
  const others = new Set(unmatched.length > 0 ? objectsIn(other).map(identity) : []);
  const candidates = unmatched.filter((object) => !others.has(identity(object)));
  const found = (await Promise.all(candidates.map((object) => findLive(scope, object)))).flatMap(
    (object) => object ?? [],
  );
  return notIn(found, other, scope.namespace);
}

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
    target.name === textAt(declared, 'metadata', 'name') &&
    (groups[0] === groups[1] || groups.includes('extensions')) &&
    (!resource.namespaced || target.namespace === (textAt(declared, 'metadata', 'namespace') || namespace))
  );
}

export function madeAt({ live }: Pick<LiveObject, 'live'>): number {
  return Date.parse(textAt(live, 'metadata', 'creationTimestamp') ?? '');
}
