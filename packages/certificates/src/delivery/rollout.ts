import { readiness } from '@belay/conditions';
import { BelayError, formatDuration, listAt, numberAt, textAt, valueAt, type JsonObject } from '@belay/core';
import { describeTarget, hasStatus, uidOf, type Target } from '@belay/kube';
import { stalled, type Site } from '../cluster/session.ts';
import type { WorkloadName } from '../schema/notation.ts';

/** On a pod template. Its value names what the pods were restarted for, so a rerun restarts nothing twice. */
const annotation = 'belay/certificates';

export function describeWorkload({ kind, namespace, name }: WorkloadName): string {
  return `${kind} ${namespace}/${name}`;
}

export function rollsByItself(workload: JsonObject): boolean {
  return textAt(workload, 'spec', 'updateStrategy', 'type') !== 'OnDelete';
}

/** Refuses one that no restart would reach. */
export function checkRestartable(name: WorkloadName, workload: JsonObject | undefined): void {
  const object = describeWorkload(name);
  if (workload === undefined)
    throw new BelayError('RotationRefused', 'it does not exist', {
      object,
      remedy: "Check 'restart' in the plan.",
    });
  if (valueAt(workload, 'spec', 'paused') === true)
    throw new BelayError('RotationRefused', 'it is paused, so it would not restart', {
      object,
      remedy: 'Resume it.',
    });
  const partition = numberAt(workload, 'spec', 'updateStrategy', 'rollingUpdate', 'partition') ?? 0;
  if (partition > 0)
    throw new BelayError('RotationRefused', `its partition of ${partition} would keep pods from restarting`, {
      object,
      remedy: 'Finish its staged update, and set the partition to 0.',
    });
}

/** Replaces its pods by its own strategy, and waits until the new ones are ready. */
export async function restart(site: Site, name: WorkloadName, mark: string, timeout: number): Promise<void> {
  const target = { ...(await site.all(name.kind, name.namespace)), name: name.name };
  const patch = { spec: { template: { metadata: { annotations: { [annotation]: mark } } } } };
  site.patience.say(`restarting ${describeWorkload(name)}`);
  const workload = await site.ask((calls) => site.cluster.client.patch(target, 'merge', patch, calls));
  if (rollsByItself(workload)) await awaitRollout(site, name, timeout);
  else
    await site.until(() => replaceNextPod(site, target, mark), {
      milliseconds: timeout,
      remedy: 'Look at its pods.',
    });
}

export async function awaitRollout(site: Site, name: WorkloadName, timeout: number): Promise<void> {
  const { client } = site.cluster;
  const target = { ...(await site.all(name.kind, name.namespace)), name: name.name };
  const subject = describeTarget(target);
  const remedy = `Look at its pods: kubectl describe ${name.kind.toLowerCase()} ${name.name} -n ${name.namespace}.`;
  const overdue = AbortSignal.timeout(Math.min(timeout, 2 ** 31 - 1));
  let reason = 'the API server did not answer';
  const isDone = (workload: JsonObject | undefined): boolean => {
    const verdict = workload ? readiness(workload) : { state: 'failed', reason: 'it was deleted' };
    reason = verdict.reason;
    if (verdict.state === 'failed') throw stalled(`${subject}: ${reason}`, remedy);
    if (verdict.state !== 'ready') site.patience.say(`waiting for ${subject}: ${reason}`);
    return verdict.state === 'ready';
  };
  try {
    await site.ask(async (asked) => {
      const calls = { ...asked, signal: AbortSignal.any([overdue, asked.signal ?? overdue]) };
      const from = await client.find(target, calls);
      if (isDone(from)) return;
      for await (const workload of client.follow(target, { ...calls, from })) if (isDone(workload)) return;
    });
  } catch (error) {
    throw overdue.aborted
      ? stalled(`${subject} is not ready after ${formatDuration(timeout)}: ${reason}`, remedy)
      : error;
  }
}

/** Deletes one old pod, once those that replaced the others are ready. Resolves to what is still amiss. */
async function replaceNextPod(site: Site, target: Target, mark: string): Promise<string | undefined> {
  const workload = await site.find(target.resource.kind, target.namespace, target.name);
  if (workload === undefined) throw stalled(`${describeTarget(target)}: it was deleted`, 'Put it back.');
  const pods = (await site.list('Pod', target.namespace)).filter((pod) =>
    listAt(pod, 'metadata', 'ownerReferences').some((owner) => textAt(owner, 'uid') === uidOf(workload)),
  );
  const isOld = (pod: JsonObject): boolean => textAt(pod, 'metadata', 'annotations', annotation) !== mark;
  const isReady = (pod: JsonObject): boolean => readiness(pod).state === 'ready';
  const wanted =
    numberAt(workload, 'status', 'desiredNumberScheduled') ?? numberAt(workload, 'spec', 'replicas') ?? 0;
  const isSettled =
    numberAt(workload, 'status', 'observedGeneration') === numberAt(workload, 'metadata', 'generation') &&
    pods.length >= wanted &&
    pods.every((pod) => !textAt(pod, 'metadata', 'deletionTimestamp') && (isOld(pod) || isReady(pod)));
  // One that is down goes first, or two would be down at once. A StatefulSet may bring them back only in order.
  const old = pods
    .filter(isOld)
    .toSorted(
      (a, b) =>
        Number(isReady(a)) - Number(isReady(b)) ||
        nameOf(a).localeCompare(nameOf(b), 'en', { numeric: true }),
    );
  const [next] = old;
  if (isSettled && next === undefined) return undefined;
  if (isSettled && next !== undefined) await deletePod(site, next);
  return `${describeTarget(target)} has ${pods.length - old.length} of ${wanted} pods replaced`;
}

async function deletePod(site: Site, pod: JsonObject): Promise<void> {
  const target = { ...(await site.all('Pod', textAt(pod, 'metadata', 'namespace'))), name: nameOf(pod) };
  try {
    await site.ask((calls) =>
      site.cluster.client.delete(target, { preconditions: { uid: uidOf(pod) } }, calls),
    );
  } catch (error) {
    // Its successor has the name already, as when the first reply was lost.
    if (!hasStatus(error, 409)) throw error;
  }
}

function nameOf(pod: JsonObject): string {
  return textAt(pod, 'metadata', 'name') ?? '';
}
