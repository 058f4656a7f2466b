// Copies finished Workflows to the archive. It has a queue of its own, so that a slow database holds up no other stage.
import { awaitsArchive, awaitsArchiveSelector } from '@belay/archive';
import { BelayError, sleep } from '@belay/core';
import { hasStatus, type Target } from '@belay/kube';
import { archivingLabel, completedLabel } from '@belay/workflow';
import type { Dependencies } from '../dependencies.ts';
import { keyOf, type MetadataCache } from '../metadata-cache.ts';
import { WorkQueue, type Reconcile } from '../work-queue.ts';
import { watchFinished } from './finished-workflows.ts';
import { whileConfigured } from './while-configured.ts';

const workers = 4;
const expiryInterval = 3_600_000;
const expiryRetryDelay = 60_000;

/** Runs until the signal aborts, and costs nothing while no archive is configured. Returns a count of the backlog. */
export function startArchiving(dependencies: Dependencies, signal: AbortSignal): () => number {
  const { archive, config, log } = dependencies;
  let backlog = (): number => 0;
  // A wrong setting shows at once, and not when the first workflow ends.
  const logUnusable = (error: unknown): void =>
    log.error({ cause: BelayError.from(error).message }, 'cannot connect to the archive');
  void whileConfigured(
    () => config().persistence?.postgresql,
    () => void archive.connect().catch(logUnusable),
    signal,
  );
  void whileConfigured(
    () => awaitsArchiveSelector(config().persistence),
    (selector, running) => {
      const cache = archiveMatching(dependencies, selector, running);
      backlog = () => (running.aborted ? 0 : cache.entries.size);
    },
    signal,
  );
  void whileConfigured(
    () => (config().persistence?.archive && config().persistence?.archiveTTL) || undefined,
    (timeToLive, running) => void deleteExpired(dependencies, timeToLive, running),
    signal,
  );
  return () => backlog();
}

function archiveMatching(dependencies: Dependencies, selector: string, signal: AbortSignal): MetadataCache {
  const { client, archive, config, log } = dependencies;
  const cache = watchFinished(dependencies, selector, signal);
  /** The version keeps the label off a Workflow that has been retried since. */
  const mark = (target: Target, resourceVersion: string | undefined, status: string): Promise<unknown> => {
    const metadata = { resourceVersion, labels: { [archivingLabel]: status } };
    return client.patch(target, 'merge', { metadata }, { signal, metadataOnly: true });
  };
  const copy = async (target: Target): Promise<void> => {
    // First, so that an outage costs the API server no reads.
    await archive.connect();
    const object = await client.find(target, { signal });
    const { labels, resourceVersion } = object?.metadata ?? {};
    if (!object || labels?.[completedLabel] !== 'true' || !awaitsArchive(config().persistence, labels))
      return;
    await archive.save(object);
    await mark(target, resourceVersion, 'Archived');
  };
  let lastCause: string | undefined;
  const reconcile: Reconcile = async (target) => {
    const entry = cache.entries.get(keyOf(target));
    if (entry === undefined) return {};
    try {
      await copy(target);
      lastCause = undefined;
      return {};
    } catch (error) {
      // After a conflict, the watch brings the newer version.
      if (signal.aborted || hasStatus(error, 404, 409)) return {};
      const { message: cause } = BelayError.from(error);
      const fields = { namespace: target.namespace, workflow: target.name, cause };
      if (cause !== lastCause) log.error(fields, 'cannot archive a workflow; keeping it, and trying again');
      lastCause = cause;
      if (entry.labels?.[archivingLabel] !== 'Pending')
        await mark(target, entry.version, 'Pending').catch(() => {});
      return { hasFailed: true };
    }
  };
  const queue = new WorkQueue(reconcile, workers, signal);
  cache.onChange = (_, { target }) => queue.add(target);
  return cache;
}

async function deleteExpired(
  { archive, log }: Dependencies,
  timeToLive: number,
  signal: AbortSignal,
): Promise<void> {
  while (!signal.aborted) {
    let delay = Math.min(Math.max(timeToLive, 1000), expiryInterval);
    try {
      const count = await archive.delete({ finishedBefore: Date.now() - timeToLive }, signal);
      if (count > 0) log.info({ count }, 'archived workflows expired');
    } catch (error) {
      delay = Math.min(delay, expiryRetryDelay);
      if (!signal.aborted)
        log.error({ cause: BelayError.from(error).message }, 'cannot apply archiveTTL; trying again');
    }
    await sleep(delay, signal).catch(() => {});
  }
}
