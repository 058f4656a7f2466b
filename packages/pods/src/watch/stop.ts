import { asPod, setAlarm, type KubeObject, type Pod } from '@belay/core';
import { hasStatus, type CallOptions, type KubeClient, type Target } from '@belay/kube';
import { isPodGone } from './refusals.ts';
import { mainStatusOf } from './step-containers.ts';
import { judgePod, mainEndedAnnotation, mayBeWorking } from './verdict.ts';

/** Stops a pod's containers, and keeps its log if it can. A quota for time-bound pods refuses any new deadline. */
export async function stopPod(
  client: KubeClient,
  target: Target,
  pod: Pod,
  calls: CallOptions,
): Promise<void> {
  await expirePod(client, target, pod, calls).catch((error: unknown) => {
    if (!hasStatus(error, 400, 403, 422)) throw error;
    return deletePod(client, target, pod, calls);
  });
}

/** Gives a pod that has started a deadline, so that it stops and its log stays. One that has not is deleted. */
export async function expirePod(
  client: KubeClient,
  target: Target,
  pod: Pod,
  calls: CallOptions,
): Promise<void> {
  // A pod is still Pending while a sidecar's image is pulled, even if `main` has run.
  const { running, terminated } = mainStatusOf(pod)?.state ?? {};
  if (!running && !terminated && pod.status?.phase !== 'Running')
    return deletePod(client, target, pod, calls);
  const verdict = judgePod(pod);
  const annotations =
    verdict.state === 'ended' && verdict.exit ? { [mainEndedAnnotation]: 'true' } : undefined;
  const patch = { metadata: { uid: pod.metadata.uid, annotations }, spec: { activeDeadlineSeconds: 1 } };
  await client.patch(target, 'merge', patch, calls).catch(ignoreIfGone);
}

/** By default Kubernetes takes the pods off a node that has been unreachable for this long. */
const lostNodeTimeout = 300_000;

/** Waits for the `main` container of a pod that is being stopped. False if its node never confirms the exit. */
export async function awaitExit(
  client: KubeClient,
  target: Target,
  first: Pod,
  signal: AbortSignal,
): Promise<boolean> {
  if (!mayBeWorking(first)) return true;
  const grace = first.metadata.deletionGracePeriodSeconds ?? first.spec?.terminationGracePeriodSeconds ?? 30;
  const overdue = new AbortController();
  const clearAlarm = setAlarm(Date.now() + Number(grace) * 1000 + lostNodeTimeout, () => overdue.abort());
  const calls = { from: first, retryForever: true, signal: AbortSignal.any([signal, overdue.signal]) };
  try {
    for await (const pod of client.follow(target, calls))
      if (pod === undefined || pod.metadata.uid !== first.metadata.uid || !mayBeWorking(asPod(pod))) break;
    return true;
  } catch (error) {
    if (overdue.signal.aborted) return false;
    throw error;
  } finally {
    clearAlarm();
  }
}

/** The same for a pod that nothing may be stopping yet. One that is not scheduled may still run. */
export async function awaitEnd(
  client: KubeClient,
  target: Target,
  first: Pod,
  signal: AbortSignal,
): Promise<void> {
  const isEnding = (pod: Pod): boolean =>
    judgePod(pod).state === 'ended' || Number(pod.spec?.activeDeadlineSeconds) === 1;
  let last = first;
  for await (const state of isEnding(first)
    ? []
    : client.follow(target, { from: first, retryForever: true, signal })) {
    if (state === undefined || state.metadata.uid !== first.metadata.uid) return;
    if (isEnding((last = asPod(state)))) break;
  }
  await awaitExit(client, target, last, signal);
}

/** Deletes this pod, and never a later one of the same name. */
export async function deletePod(
  client: KubeClient,
  target: Target,
  pod: KubeObject,
  calls: CallOptions,
): Promise<void> {
  await client.delete(target, { preconditions: { uid: pod.metadata.uid } }, calls).catch(ignoreIfGone);
}

function ignoreIfGone(error: unknown): void {
  if (!isPodGone(error)) throw error;
}
