import { readiness } from '@belay/conditions';
import { BelayError, textAt, valueAt, type JsonObject } from '@belay/core';
import { describeTarget } from '@belay/kube';
import { groupOf, objectsIn } from '../manifests/manifest.ts';
import { hooksOf, manifestOf, type Revision } from '../records/revision.ts';
import { findLive, targetOf, type RequestScope } from './objects.ts';

const lasting = new Set([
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
    return lasting.has(kind) || (jobs && kind === 'batch/Job');
  });
}

/** Each workload, claim and running hook of a revision that is not ready, with the reason. */
export async function unreadyIn(scope: RequestScope, revision: Revision): Promise<string[]> {
  const hooks = hooksOf(revision).flatMap(({ phase, manifest }) =>
    phase && phase !== 'Succeeded' ? manifest : [],
  );
  const manifest = hooks.length > 0 ? hooks.join('\n---\n') : manifestOf(revision);
  const claims = objectsIn(manifest, ({ kind }) => kind === 'PersistentVolumeClaim');
  const found = await Promise.all(
    [...workloadsIn(manifest, { jobs: true }), ...claims].map((object) => findLive(scope, object)),
  );
  return found.flatMap((object) => {
    const verdict = object && readiness(object.live);
    return verdict && verdict.state !== 'ready' ? `${object.identity}: ${verdict.reason}` : [];
  });
}

/** Waits until each is ready. `onUnready` hears what is still missing whenever that changes. */
export async function awaitReady(
  scope: RequestScope,
  workloads: readonly JsonObject[],
  onUnready: (reasons: readonly string[]) => void,
): Promise<void> {
  const unready = new Map<JsonObject, string>();
  const giveUp = new AbortController();
  const signal = AbortSignal.any([giveUp.signal, ...(scope.calls.signal ? [scope.calls.signal] : [])]);
  const each = workloads.map(async (workload) => {
    await untilReady({ ...scope, calls: { ...scope.calls, signal, patient: true } }, workload, (reason) =>
      onUnready([...unready.set(workload, reason).values()]),
    );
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
  const isDone = (object: JsonObject | undefined): boolean => {
    // A finished Job may have been collected, and a suspended one is not meant to run.
    if (workload.kind === 'Job' && (object === undefined || valueAt(object, 'spec', 'suspend') === true))
      return true;
    if (object === undefined) {
      throw new BelayError('ObjectDeleted', 'it was deleted after Helm wrote it', {
        object: subject,
        remedy: 'Find what deleted it.',
      });
    }
    // As in Helm: whoever paused it does not want it to roll out now.
    if (workload.kind === 'Deployment' && valueAt(object, 'spec', 'paused') === true) return true;
    const { state, reason } = readiness(object);
    if (state === 'failed') {
      const remedy = `Look at its events: kubectl describe ${target.resource.singular} ${target.name} -n ${textAt(object, 'metadata', 'namespace') ?? scope.namespace}`;
      throw new BelayError('ConditionFailed', reason, { object: subject, remedy });
    }
    if (state === 'pending') onUnready(`${subject}: ${reason}`);
    return state === 'ready';
  };
  const from = await client.find(target, calls);
  if (isDone(from)) return;
  for await (const object of client.follow(target, { ...calls, from })) if (isDone(object)) return;
}
