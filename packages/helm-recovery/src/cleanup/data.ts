// Which objects take data with them when they are deleted, and how to keep that data through a Helm that would.
import { listAt, textAt, type JsonObject } from '@belay/core';
import { hasStatus, uidOf, type Target } from '@belay/kube';
import { apiOf, deletesClaims, holdsData, isCustom } from '../manifests/manifest.ts';
import { findLive, resourcePolicy, type LiveObject, type RequestScope } from '../live/objects.ts';
import type { ReleaseSession } from '../session/release-session.ts';

/** Those that are data, and those whose deletion would delete a claim, such as an operator's database. */
export async function holdingData<T extends LiveObject>(
  scope: RequestScope,
  objects: readonly T[],
): Promise<T[]> {
  const holds = async ({ live, target }: T): Promise<boolean> => {
    if (holdsData(apiOf(live)) || isSetThatOwnsClaims(live)) return true;
    if (!isCustom(apiOf(live))) return false;
    try {
      const claims = await claimsBeside(scope, target);
      return (await Promise.all(claims.map((claim) => dependsOn(scope, claim, uidOf(live))))).includes(true);
    } catch (error) {
      if (hasStatus(error, 403)) return true;
      throw error;
    }
  };
  const verdicts = await Promise.all(objects.map(holds));
  return objects.filter((_, index) => verdicts[index]);
}

/** As messages name what would be lost. */
export function describeData({ live, identity }: LiveObject): string {
  return isSetThatOwnsClaims(live) || (isCustom(apiOf(live)) && !holdsData(apiOf(live)))
    ? `the claims of ${identity}`
    : identity;
}

function isSetThatOwnsClaims(object: JsonObject): boolean {
  return object.kind === 'StatefulSet' && deletesClaims(object, 'whenDeleted');
}

async function claimsBeside(
  { client, calls }: RequestScope,
  { resource: owner, namespace }: Target,
): Promise<JsonObject[]> {
  const resource = await client.discovery.resolveKind('v1', 'PersistentVolumeClaim', calls);
  const collection = { resource, namespace: owner.namespaced ? namespace : undefined };
  return (await client.list(collection, { ...calls, metadataOnly: true })).items;
}

/** Deep enough for an operator's resource, its StatefulSet and a claim, and no trap if owners form a circle. */
const longestChain = 4;

async function dependsOn(
  scope: RequestScope,
  object: JsonObject,
  uid: string | undefined,
  depth = 1,
): Promise<boolean> {
  const owners = listAt(object, 'metadata', 'ownerReferences');
  if (owners.some((owner) => textAt(owner, 'uid') === uid)) return true;
  for (const owner of depth < longestChain ? owners : []) {
    const metadata = { name: textAt(owner, 'name'), namespace: textAt(object, 'metadata', 'namespace') };
    const found = await findLive(scope, {
      apiVersion: textAt(owner, 'apiVersion'),
      kind: textAt(owner, 'kind'),
      metadata,
    });
    if (found && (await dependsOn(scope, found.live, uid, depth + 1))) return true;
  }
  return false;
}

/**
 * Runs a Helm that would delete these objects, such that their data stays. A StatefulSet goes, and lets go of its
 * claims first. Any other object is marked `keep` meanwhile; if Belay is cut off, it stays marked.
 */
export async function keepingData<T>(
  session: ReleaseSession,
  objects: readonly LiveObject[],
  work: () => Promise<T>,
): Promise<T> {
  const marked = objects.filter(({ live }) => !isSetThatOwnsClaims(live));
  const mark = (policy: string | null): Promise<unknown> =>
    session.survey(async ({ client, calls }) => {
      const patch = { metadata: { annotations: { [resourcePolicy]: policy } } };
      for (const { target } of marked) await client.patch(target, 'merge', patch, calls).catch(unlessGone);
    });
  if (objects.length === 0) return work();
  await mark('keep');
  for (const set of objects.filter((object) => !marked.includes(object))) {
    await session.survey((scope) => releaseClaims(scope, set));
    session.patience.warn(
      `the claims of ${set.identity} are kept, although only a failed revision made them`,
    );
  }
  const result = await work();
  await mark(null);
  return result;
}

async function releaseClaims(scope: RequestScope, { target, live }: LiveObject): Promise<void> {
  const { client, calls } = scope;
  const policy = { whenDeleted: 'Retain', whenScaled: 'Retain' };
  await client.patch(target, 'merge', { spec: { persistentVolumeClaimRetentionPolicy: policy } }, calls);
  // Its controller does this too, but perhaps only after Helm has deleted it.
  const resource = await client.discovery.resolveKind('v1', 'PersistentVolumeClaim', calls);
  for (const claim of await claimsBeside(scope, target)) {
    if (!listAt(claim, 'metadata', 'ownerReferences').some((owner) => textAt(owner, 'uid') === uidOf(live)))
      continue;
    const patch = { metadata: { ownerReferences: [{ uid: uidOf(live), $patch: 'delete' }] } };
    const name = textAt(claim, 'metadata', 'name') ?? '';
    await client
      .patch({ resource, namespace: target.namespace, name }, 'strategic', patch, calls)
      .catch(unlessGone);
  }
}

function unlessGone(error: unknown): void {
  if (!hasStatus(error, 404)) throw error;
}
