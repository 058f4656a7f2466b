import type { KubeObject, Pod } from '@belay/core';
import { hasStatus, type CallOptions, type KubeClient, type Target } from '@belay/kube';
import { isPodGone } from './refusals.ts';
import { judgePod, mainEndedAnnotation, mainStatusOf } from './verdict.ts';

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
