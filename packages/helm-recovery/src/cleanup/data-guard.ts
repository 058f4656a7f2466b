// Which objects take data with them when they are deleted.
import { asWorkload, type JsonObject, type KubeObject } from '@belay/core';
import type { Target } from '@belay/kube';
import { ignoreStatus } from '../cluster/ignore.ts';
import { findLive, type LiveObject, type RequestScope } from '../live/objects.ts';
import { apiOf, groupOf, identityOf, isCustom, objectsIn, type ApiKind } from '../manifests/manifest.ts';

const dataKinds = new Set([
  '/PersistentVolumeClaim',
  '/PersistentVolume',
  '/Namespace',
  'snapshot.storage.k8s.io/VolumeSnapshot',
  'snapshot.storage.k8s.io/VolumeSnapshotContent',
  'apiextensions.k8s.io/CustomResourceDefinition',
]);

/** Whether deleting an object of this kind deletes what is in it. */
export function holdsData(api: ApiKind): boolean {
  return dataKinds.has(`${groupOf(api)}/${api.kind}`);
}

/**
 * What deleting the object would lose. `claims`: a StatefulSet's retention policy deletes them with it.
 * `owned-claims`: a custom resource, such as an operator's database, may own some, and only the cluster can tell.
 */
export function dataAtRisk(object: JsonObject): 'contents' | 'claims' | 'owned-claims' | 'none' {
  if (holdsData(apiOf(object))) return 'contents';
  if (object.kind === 'StatefulSet' && deletesClaims(object, 'whenDeleted')) return 'claims';
  return isCustom(apiOf(object)) ? 'owned-claims' : 'none';
}

/** What would be lost, as messages name it. */
export function describeData({ live, identity }: LiveObject): string {
  return dataAtRisk(live).endsWith('claims') ? `the claims of ${identity}` : identity;
}

/** The StatefulSets whose retention policy deletes claims, because the second manifest has fewer replicas. */
export function setsLosingClaims(from: string, to: string, namespace: string): string[] {
  const sets = (manifest: string): Map<string, JsonObject> => {
    const objects = objectsIn(manifest, ({ kind }) => kind === 'StatefulSet');
    return new Map(objects.map((set) => [identityOf(set, namespace), set]));
  };
  const replicas = (set: JsonObject): number => asWorkload(set).spec?.replicas ?? 1;
  const after = sets(to);
  return [...sets(from)].flatMap(([identity, set]) => {
    const next = after.get(identity);
    return next && deletesClaims(next, 'whenScaled') && replicas(next) < replicas(set) ? identity : [];
  });
}

function deletesClaims(set: JsonObject, when: 'whenDeleted' | 'whenScaled'): boolean {
  const { persistentVolumeClaimRetentionPolicy, volumeClaimTemplates = [] } = asWorkload(set).spec ?? {};
  return persistentVolumeClaimRetentionPolicy?.[when] === 'Delete' && volumeClaimTemplates.length > 0;
}

/** The objects whose deletion would lose data. If the claims may not be listed, any custom resource counts. */
export async function holdingData(scope: RequestScope, objects: LiveObject[]): Promise<LiveObject[]> {
  const ownsClaim = async ({ live, target }: LiveObject): Promise<boolean> => {
    const claims = await claimsBeside(scope, target);
    return (await Promise.all(claims.map((claim) => hasOwner(scope, claim, live)))).includes(true);
  };
  const holds = async (object: LiveObject): Promise<boolean> => {
    const risk = dataAtRisk(object.live);
    if (risk !== 'owned-claims') return risk !== 'none';
    return (await ownsClaim(object).catch(ignoreStatus(403))) ?? true;
  };
  const answers = await Promise.all(objects.map(holds));
  return objects.filter((_, index) => answers[index]);
}

/** The claims that this object could own: those of its namespace, or all if it is cluster-scoped. */
export async function claimsBeside({ client, calls }: RequestScope, owner: Target): Promise<KubeObject[]> {
  const resource = await client.discovery.resolveKind('v1', 'PersistentVolumeClaim', calls);
  const namespace = owner.resource.namespaced ? owner.namespace : undefined;
  return (await client.list({ resource, namespace }, { ...calls, metadataOnly: true })).items;
}

/** Enough for an operator's resource, its StatefulSet and a claim. It also ends a circle of owners. */
const longestChain = 4;

/** Directly, or through other owners. */
async function hasOwner(
  scope: RequestScope,
  object: KubeObject,
  owner: KubeObject,
  depth = 1,
): Promise<boolean> {
  const { namespace, ownerReferences = [] } = object.metadata;
  if (ownerReferences.some(({ uid }) => uid === owner.metadata.uid)) return true;
  for (const { apiVersion, kind, name } of depth < longestChain ? ownerReferences : []) {
    const found = await findLive(scope, { apiVersion, kind, metadata: { name, namespace } });
    if (found && (await hasOwner(scope, found.live, owner, depth + 1))) return true;
  }
  return false;
}
