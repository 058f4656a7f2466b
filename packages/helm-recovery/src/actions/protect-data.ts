import { claimsBeside, dataAtRisk } from '../cleanup/data-guard.ts';
import { ignoreStatus } from '../cluster/ignore.ts';
import { resourcePolicy, type LiveObject, type RequestScope } from '../live/objects.ts';
import type { ReleaseSession } from '../session/release-session.ts';

/**
 * Runs a Helm that would delete these objects, such that their data stays. A StatefulSet is deleted, but first
 * orphans its claims. Any other object is annotated `keep` meanwhile; if Belay is cut off, the annotation stays.
 */
export async function protectingData<T>(
  session: ReleaseSession,
  objects: readonly LiveObject[],
  runHelm: () => Promise<T>,
): Promise<T> {
  if (objects.length === 0) return runHelm();
  const sets = objects.filter(({ live }) => dataAtRisk(live) === 'claims');
  const others = objects.filter((object) => !sets.includes(object));
  const annotate = (policy: string | null): Promise<void> =>
    session.request(async ({ client, calls }) => {
      const patch = { metadata: { annotations: { [resourcePolicy]: policy } } };
      for (const { target } of others)
        await client.patch(target, 'merge', patch, calls).catch(ignoreStatus(404));
    });
  await annotate('keep');
  for (const set of sets) {
    await session.request((scope) => orphanClaims(scope, set));
    session.warn(`the claims of ${set.identity} are kept, although only a failed revision made them`);
  }
  const result = await runHelm();
  await annotate(null);
  return result;
}

async function orphanClaims(scope: RequestScope, { target, live }: LiveObject): Promise<void> {
  const { client, calls } = scope;
  const { uid } = live.metadata;
  const policy = { whenDeleted: 'Retain', whenScaled: 'Retain' };
  await client.patch(target, 'merge', { spec: { persistentVolumeClaimRetentionPolicy: policy } }, calls);
  // The StatefulSet controller does this too, but perhaps only after Helm has deleted the StatefulSet.
  const resource = await client.discovery.resolveKind('v1', 'PersistentVolumeClaim', calls);
  const patch = { metadata: { ownerReferences: [{ uid, $patch: 'delete' }] } };
  for (const { metadata } of await claimsBeside(scope, target)) {
    if (!metadata.ownerReferences?.some((owner) => owner.uid === uid)) continue;
    const claim = { resource, namespace: target.namespace, name: metadata.name ?? '' };
    await client.patch(claim, 'strategic', patch, calls).catch(ignoreStatus(404));
  }
}
