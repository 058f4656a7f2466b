import { asPod, BelayError, labelOf } from '@belay/core';
import { awaitExit, locksKey, locksOfPod } from '@belay/pods';
import type { LockTable } from '@belay/runner';
import { completedLabel, instanceSelector, workflowLabel } from '@belay/workflow';
import type { Dependencies } from '../dependencies.ts';
import { keyOf } from '../metadata-cache.ts';

/**
 * For a new leader: a pod whose Workflow was deleted or forced to end keeps its locks until it has stopped. Resolves
 * once the table knows of those locks, and never rejects.
 */
export async function holdLocksOfAbandonedPods(
  { client, workflows, instanceId, log }: Dependencies,
  locks: LockTable,
  uidOfRunning: (key: string) => string | undefined,
  signal: AbortSignal,
): Promise<void> {
  const onError = (error: unknown): void => {
    if (!signal.aborted)
      log.warn({ cause: BelayError.from(error).message }, 'cannot see which pods hold locks');
  };
  try {
    const calls = { signal, retryForever: true };
    const resource = await client.discovery.resolveKind('v1', 'Pod', calls);
    const labelSelector = [locksKey, `${completedLabel}!=true`, instanceSelector(instanceId)].join();
    const { items } = await client.list(
      { resource, namespace: workflows.namespace },
      { ...calls, labelSelector },
    );
    for (const pod of items) {
      const { namespace, name = '', ownerReferences = [] } = pod.metadata;
      const running = uidOfRunning(keyOf({ resource, namespace, name: labelOf(pod, workflowLabel) ?? '' }));
      if (ownerReferences.length === 0 || ownerReferences.some(({ uid }) => uid === running)) continue;
      // No workflow has a colon in its name.
      const holder = `${namespace}/pod:${name}`;
      locks.restore(holder, new Map([[holder, locksOfPod(pod)]]));
      void awaitExit(client, { resource, namespace, name }, asPod(pod), signal)
        .catch(onError)
        .finally(() => locks.release(holder));
    }
  } catch (error) {
    onError(error);
  }
}
