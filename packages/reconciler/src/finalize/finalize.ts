import { objectAt } from '@belay/core';
import { hasStatus, type KubeClient, type Target } from '@belay/kube';
import { completedLabel, readStatus, readStoredStatus } from '@belay/workflow';
import type { Dependencies } from '../dependencies.ts';
import { keyOf, type MetadataCache } from '../metadata-cache.ts';
import { listOwnedPods, type OwnedPod } from '../owned-pods.ts';
import { logFailure } from '../reporting/telemetry.ts';
import { WorkQueue, type Reconcile } from '../work-queue.ts';
import { Superseded } from '../workflow-client.ts';
import { cleanUpLabel, cleanUpLabelFor, retentionOf } from './retention.ts';
import { runStages } from './stages.ts';

/** A backlog of finished workflows queues here, and not in front of running workflows' requests. */
const workers = 8;

/** Until the signal aborts, runs the stages of each Workflow in the cache when its label says that one is due. */
export function startFinalizing(dependencies: Dependencies, cache: MetadataCache, signal: AbortSignal): void {
  const reconcile: Reconcile = async (target) => {
    const entry = cache.entries.get(keyOf(target));
    const dueAt = entry ? Number(entry.labels?.[cleanUpLabel]) * 1000 : Infinity;
    if (dueAt > Date.now()) return { wakeAt: dueAt };
    try {
      await finalize(dependencies.client, target, signal);
      return {};
    } catch (error) {
      // After a conflict, the watch brings the newer version.
      if (signal.aborted || error instanceof Superseded || hasStatus(error, 404, 409)) return {};
      logFailure(dependencies.log, target, error);
      return { hasFailed: true };
    }
  };
  const queue = new WorkQueue(reconcile, workers, signal);
  cache.onChange = (_, { target }) => queue.add(target);
  for (const { target } of cache.entries.values()) queue.add(target);
}

async function finalize(client: KubeClient, target: Target, signal: AbortSignal): Promise<void> {
  const calls = { signal };
  const object = await client.find(target, calls);
  if (object?.metadata.labels?.[completedLabel] !== 'true') return;
  const { uid, resourceVersion } = object.metadata;
  const { phase, finishedAt } = objectAt(object, 'status') ?? {};
  const status = (await readStoredStatus(object)).status ?? readStatus({ phase, finishedAt }).status ?? {};

  const assertUnchanged = async (): Promise<void> => {
    if ((await client.find(target, calls))?.metadata.resourceVersion !== resourceVersion)
      throw new Superseded();
  };
  const listPods = async (): Promise<OwnedPod[]> => {
    const owned = await listOwnedPods(client, target, uid, calls);
    // After `argo retry`, the list may hold the new attempt's pods.
    if (owned.length > 0) await assertUnchanged();
    return owned;
  };
  let listed: Promise<OwnedPod[]> | undefined;
  const pods = (): Promise<OwnedPod[]> => (listed ??= listPods());
  const retention = retentionOf(object);
  const next = await runStages({ client, calls, target, object, retention, status, pods, assertUnchanged });
  if (next === 'Deleted') return;
  const metadata = { resourceVersion, labels: { [cleanUpLabel]: cleanUpLabelFor(next) } };
  await client.patch(target, 'merge', { metadata }, { signal, metadataOnly: true });
}
