import { readiness } from '@belay/conditions';
import { asWorkload, BelayError, type JsonObject, type KubeObject } from '@belay/core';
import { describeTarget } from '@belay/kube';
import { groupOf, objectsIn } from '../manifests/manifest.ts';
import type { Revision } from '../records/revision.ts';
import { findAllLive, targetOf, type RequestScope } from './objects.ts';

const awaitedKinds = new Set([
  '/Pod',
  '/ReplicationController',
  'apps/DaemonSet',
  'apps/Deployment',
  'apps/ReplicaSet',
  'apps/StatefulSet',
  'apiextensions.k8s.io/CustomResourceDefinition',
  'apiregistration.k8s.io/APIService',
]);

/** What has to run before a release is of use. */
export function workloadsIn(manifest: string, { jobs }: { jobs: boolean }): JsonObject[] {
  return objectsIn(manifest, (api) => {
    const kind = `${groupOf(api)}/${api.kind}`;
    return awaitedKinds.has(kind) || (jobs && kind === 'batch/Job');
  });
}

/** Each workload, claim and running hook of a revision that is not ready, with the reason. */
export async function unreadyIn(scope: RequestScope, revision: Revision): Promise<string[]> {
  const hooks = revision.hooks.filter(({ phase }) => phase && phase !== 'Succeeded');
  const manifest = (hooks.length > 0 ? hooks : [revision]).map((part) => part.manifest).join('\n---\n');
  const claims = objectsIn(manifest, ({ kind }) => kind === 'PersistentVolumeClaim');
  const found = await findAllLive(scope, [...workloadsIn(manifest, { jobs: true }), ...claims]);
  return found.flatMap(({ identity, live }) => {
    const { state, reason } = readiness(live);
    return state === 'ready' ? [] : `${identity}: ${reason}`;
  });
}

/** Waits until each is ready. `onUnready` is called with what is not ready whenever that changes. */
export async function awaitReady(
  scope: RequestScope,
  workloads: readonly JsonObject[],
  onUnready: (reasons: readonly string[]) => void,
): Promise<void> {
  const unready = new Map<JsonObject, string>();
  const giveUp = new AbortController();
  const signal = AbortSignal.any([giveUp.signal, ...(scope.calls.signal ? [scope.calls.signal] : [])]);
  const watching = { ...scope, calls: { ...scope.calls, signal, retryForever: true } };
  const each = workloads.map(async (workload) => {
    await untilReady(watching, workload, (reason) => onUnready([...unready.set(workload, reason).values()]));
    if (unready.delete(workload) && unready.size > 0) onUnready([...unready.values()]);
  });
  await Promise.all(each).finally(() => giveUp.abort());
}

async function untilReady(
  scope: RequestScope,
  workload: JsonObject,
  onUnready: (reason: string) => void,
): Promise<void> {
  const { client, calls } = scope;
  const target = await targetOf(scope, workload);
  if (target === undefined) return;
  const subject = describeTarget(target);
  const isDone = (object: KubeObject | undefined): boolean => {
    const { suspend, paused } = asWorkload(object).spec ?? {};
    // A finished Job may have been collected, and a suspended one is not meant to run.
    if (workload.kind === 'Job' && (object === undefined || suspend)) return true;
    if (object === undefined) {
      const reason = 'it was deleted after Helm wrote it';
      throw new BelayError('ObjectDeleted', reason, { object: subject, remedy: 'Find what deleted it.' });
    }
    // As in Helm: whoever paused it does not want it to roll out now.
    if (workload.kind === 'Deployment' && paused) return true;
    const { state, reason } = readiness(object);
    if (state === 'failed') {
      const remedy = `Look at its events: kubectl describe ${target.resource.singular} ${target.name} -n ${object.metadata.namespace ?? scope.namespace}`;
      throw new BelayError('ConditionFailed', reason, { object: subject, remedy });
    }
    if (state === 'pending') onUnready(`${subject}: ${reason}`);
    return state === 'ready';
  };
  const from = await client.find(target, calls);
  if (isDone(from)) return;
  for await (const object of client.follow(target, { ...calls, from })) if (isDone(object)) return;
}
