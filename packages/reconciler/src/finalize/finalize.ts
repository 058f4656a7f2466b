import { awaitsArchive } from '@belay/archive';
import { objectAt } from '@belay/core';
import { hasStatus, type Target } from '@belay/kube';
import { completedLabel, readStatus, readStoredStatus } from '@belay/workflow';
import type { Dependencies } from '../dependencies.ts';
import { keyOf, type MetadataCache } from '../metadata-cache.ts';
import { listOwnedPods, type OwnedPod } from '../owned-pods.ts';
import { logFailure } from '../reporting/telemetry.ts';
import { WorkQueue, type Reconcile } from '../work-queue.ts';
import { Superseded } from '../workflow-client.ts';
import { cleanUpLabel, cleanUpLabelFor, expiryOf, retentionOf } from './retention.ts';
import { firstDueAt, runStages } from './stages.ts';
import { whileConfigured } from './while-configured.ts';

/** A backlog of finished workflows queues here, and not in front of running workflows' requests. */
const workers = 8;

/** Until the signal aborts, runs the stages of each Workflow in the cache when its label says that one is due. */
export function startFinalizing(dependencies: Dependencies, cache: MetadataCache, signal: AbortSignal): void {
  const reconcile: Reconcile = async (target) => {
    const entry = cache.entries.get(keyOf(target));
    const dueAt = entry ? Number(entry.labels?.[cleanUpLabel] ?? 0) * 1000 : Infinity;
    // A Workflow that is being deleted may be waiting for our finalizer.
    if (dueAt > Date.now() && !entry?.isBeingDeleted) return { wakeAt: dueAt };
    try {
      return { wakeAt: await finalize(dependencies, target, signal) };
    } catch (error) {
      // After a conflict, the watch brings the newer version.
      if (signal.aborted || error instanceof Superseded || hasStatus(error, 404, 409)) return {};
      logFailure(dependencies.log, target, error);
      return { hasFailed: true };
    }
  };
  const queue = new WorkQueue(reconcile, workers, signal);
  cache.onChange = (_, { target }) => queue.add(target);
  // At the start, and whenever the archive may have stopped holding some back.
  const addAll = (): void => cache.entries.forEach(({ target }) => queue.add(target));
  void whileConfigured(() => dependencies.config().persistence ?? 'none', addAll, signal);
}

/** Resolves to when more is due, if no change of the Workflow will say so. */
async function finalize(
  { client, config, events, log }: Dependencies,
  target: Target,
  signal: AbortSignal,
): Promise<number | undefined> {
  const calls = { signal };
  const object = await client.find(target, calls);
  if (object?.metadata.labels?.[completedLabel] !== 'true') return undefined;
  const { name, namespace, uid, resourceVersion, deletionTimestamp, labels } = object.metadata;
  const { phase, finishedAt } = objectAt(object, 'status') ?? {};
  const status = (await readStoredStatus(object)).status ?? readStatus({ phase, finishedAt }).status ?? {};
  const retention = retentionOf(object);
  const schedule = async (at: number): Promise<void> => {
    if (labels[cleanUpLabel] === cleanUpLabelFor(at)) return;
    const metadata = { resourceVersion, labels: { [cleanUpLabel]: cleanUpLabelFor(at) } };
    await client.patch(target, 'merge', { metadata }, { signal, metadataOnly: true });
  };
  if (labels[cleanUpLabel] === undefined && deletionTimestamp === undefined) {
    // Another controller finished it, and so no stage has been scheduled.
    const dueAt = firstDueAt({ retention, status, wasForced: false });
    if (dueAt > Date.now()) return schedule(dueAt).then(() => undefined);
  }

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
  const warn = (message: string): void => {
    log.warn({ namespace, workflow: name }, message);
    events.record({ name, namespace, uid }, { type: 'Warning', reason: 'ArtifactGCFailed', message });
  };
  const isKept = awaitsArchive(config().persistence, labels);
  const next = await runStages({
    client,
    podSettings: config,
    warn,
    calls,
    target,
    object,
    retention,
    status,
    pods,
    assertUnchanged,
    awaitsArchive: isKept,
  });
  if (next === 'Deleted') return undefined;
  if (deletionTimestamp !== undefined) return next;
  // An expired Workflow stays due until it is archived, and its other stages go on meanwhile.
  await schedule(isKept ? Math.min(next, expiryOf(retention, status)) : next);
  return isKept ? next : undefined;
}
