// A pod whose Workflow was deleted or forced to end keeps its locks until it has stopped.
import { asPod, BelayError, labelOf } from '@belay/core';
import { awaitEnd, locksKey, locksOfPod } from '@belay/pods';
import type { LockTable } from '@belay/runner';
import { completedLabel, instanceSelector, workflowLabel } from '@belay/workflow';
import type { Dependencies } from '../dependencies.ts';
import { keyOf } from '../metadata-cache.ts';
import { isOwnedBy, type OwnedPod } from '../owned-pods.ts';

type Leader = Pick<Dependencies, 'client' | 'log'> & {
  readonly locks: LockTable;
  readonly signal: AbortSignal;
};

/** A pod that names no locks may be another controller's, so it keeps `ofWorkflow`: all that its workflow held. */
export function holdLocksUntilEnd(
  leader: Leader,
  { target, pod }: OwnedPod,
  ofWorkflow: readonly string[] = [],
): void {
  const { client, locks, signal } = leader;
  const named = locksOfPod(pod);
  const ids = named.length > 0 ? named : ofWorkflow;
  if (ids.length === 0) return;
  // No workflow has a colon in its name.
  const holder = `${target.namespace}/pod:${pod.metadata.uid}`;
  locks.restore(holder, new Map([[holder, ids]]));
  void awaitEnd(client, target, pod, signal)
    .catch((error: unknown) => warn(leader, error))
    .finally(() => locks.release(holder));
}

/** For a new leader. Resolves once the table knows the locks of every such pod, and never rejects. */
export async function holdLocksOfAbandonedPods(
  { workflows, instanceId }: Dependencies,
  leader: Leader,
  uidOfRunning: (key: string) => string | undefined,
): Promise<void> {
  const { client, signal } = leader;
  try {
    const calls = { signal, retryForever: true };
    const resource = await client.discovery.resolveKind('v1', 'Pod', calls);
    const labelSelector = [locksKey, `${completedLabel}!=true`, instanceSelector(instanceId)].join();
    const { items } = await client.list(
      { resource, namespace: workflows.namespace },
      { ...calls, labelSelector },
    );
    for (const pod of items) {
      const { namespace, name = '' } = pod.metadata;
      const running = uidOfRunning(keyOf({ resource, namespace, name: labelOf(pod, workflowLabel) ?? '' }));
      if (!isOwnedBy(pod, running))
        holdLocksUntilEnd(leader, { target: { resource, namespace, name }, pod: asPod(pod) });
    }
  } catch (error) {
    warn(leader, error);
  }
}

function warn({ log, signal }: Leader, error: unknown): void {
  if (!signal.aborted)
    log.warn({ cause: BelayError.from(error).message }, 'cannot follow the pods that hold locks');
}
