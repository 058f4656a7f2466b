// Finds the workloads to restart, restarts them, and waits for their rollouts.
import { readiness } from '@belay/conditions';
import { asPod, asWorkload, formatDuration, type KubeObject, type ObjectMeta } from '@belay/core';
import { ignoreStatus } from '@belay/helm-recovery';
import { describeTarget, type Target } from '@belay/kube';
import { describeWorkload, rollsAutomatically } from '../cluster/objects.ts';
import type { ClusterSession } from '../cluster/session.ts';
import { stalled } from '../errors.ts';
import type { PlanSnapshot } from '../inventory/snapshot.ts';
import type { RotationPhase } from '../phases/phase.ts';
import { readWorkloadName, type WorkloadName } from '../schema/notation.ts';
import type { Digests } from './digests.ts';
import { onDeleteProgress, restartAnnotation } from './on-delete.ts';
import { changedConfig, orderRestarts, type ListedWorkload, type WorkloadRestart } from './restart-order.ts';

/** Without `before`, this predicts the restarts of a phase that has not run yet. */
export async function findRestarts(
  session: ClusterSession,
  phase: RotationPhase,
  snapshot: PlanSnapshot,
  before?: Digests,
): Promise<WorkloadRestart[]> {
  const changed = changedConfig(phase, snapshot, before);
  const nearby: KubeObject[][] = [];
  for (const namespace of new Set(changed.map((config) => config.namespace)))
    nearby.push(await session.workloadsAndPods(namespace));
  const listed: ListedWorkload[] = [];
  for (const { workload: text, role } of phase.restarts) {
    const workload = readWorkloadName(text);
    if (workload === undefined) continue;
    const live = await session.find(workload.kind, workload.namespace, workload.name);
    listed.push({ workload, role, live });
  }
  return orderRestarts(changed, nearby.flat(), listed, session.warn);
}

/** Replaces a workload's pods by its own strategy, and waits until the new ones are ready. */
export async function restartWorkload(
  session: ClusterSession,
  name: WorkloadName,
  restartKey: string,
  timeout: number,
): Promise<void> {
  const target = await session.target(name.kind, name.namespace, name.name);
  const patch = { spec: { template: { metadata: { annotations: { [restartAnnotation]: restartKey } } } } };
  session.progress(`restarting ${describeWorkload(name)}`);
  const workload = await session.request((calls) => session.client.patch(target, 'merge', patch, calls));
  if (rollsAutomatically(workload)) await awaitRollout(session, name, timeout);
  else await session.poll(timeout, 'Look at its pods.', () => replaceNextPod(session, target, restartKey));
}

export async function awaitRollout(
  session: ClusterSession,
  name: WorkloadName,
  timeout: number,
): Promise<void> {
  const { client } = session;
  const target = await session.target(name.kind, name.namespace, name.name);
  const subject = describeTarget(target);
  const remedy = `Look at its pods: kubectl describe ${name.kind.toLowerCase()} ${name.name} -n ${name.namespace}.`;
  const overdue = AbortSignal.timeout(Math.min(timeout, 2 ** 31 - 1));
  let reason = 'the API server did not answer';
  const isDone = (workload: KubeObject | undefined): boolean => {
    const verdict = workload ? readiness(workload) : { state: 'failed', reason: 'it was deleted' };
    reason = verdict.reason;
    if (verdict.state === 'failed') throw stalled(`${subject}: ${reason}`, remedy);
    if (verdict.state !== 'ready') session.progress(`waiting for ${subject}: ${reason}`);
    return verdict.state === 'ready';
  };
  try {
    await session.withSignal(overdue).request(async (calls) => {
      const from = await client.find(target, calls);
      if (isDone(from)) return;
      for await (const workload of client.follow(target, { ...calls, from })) if (isDone(workload)) return;
    });
  } catch (error) {
    if (!overdue.aborted) throw error;
    throw stalled(`${subject} is not ready after ${formatDuration(timeout)}: ${reason}`, remedy);
  }
}

/** Deletes one old pod if it is time to. Resolves to the reason to keep waiting, if there is one. */
async function replaceNextPod(
  session: ClusterSession,
  target: Target,
  key: string,
): Promise<string | undefined> {
  const workload = await session.find(target.resource.kind, target.namespace, target.name);
  if (workload === undefined) throw stalled(`${describeTarget(target)}: it was deleted`, 'Put it back.');
  const pods = await session.list('Pod', target.namespace);
  const { done, next, replaced, wanted } = onDeleteProgress(asWorkload(workload), pods.map(asPod), key);
  if (next !== undefined) await deletePod(session, next.metadata);
  return done ? undefined : `${describeTarget(target)} has ${replaced} of ${wanted} pods replaced`;
}

async function deletePod(session: ClusterSession, { namespace, name = '', uid }: ObjectMeta): Promise<void> {
  const target = await session.target('Pod', namespace, name);
  const deleting = session.request((calls) =>
    session.client.delete(target, { preconditions: { uid } }, calls),
  );
  // After a conflict, the replacement already has this name, as when the reply to the first request was lost.
  await deleting.catch(ignoreStatus(409));
}
