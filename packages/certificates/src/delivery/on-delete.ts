// Under the OnDelete strategy, Belay deletes a workload's pods itself. This decides which is next. Pure.
import { readiness } from '@belay/conditions';
import type { Pod, Workload } from '@belay/core';

/** On a pod template. Its value identifies the restart, so a resumed rotation restarts nothing twice. */
export const restartAnnotation = 'belay/certificates';

export interface OnDeleteProgress {
  readonly done: boolean;
  /** The pod to delete now. Undefined while the previous one's replacement is not ready. */
  readonly next: Pod | undefined;
  readonly replaced: number;
  readonly wanted: number;
}

/** `all` are the pods in the workload's namespace. */
export function onDeleteProgress(
  workload: Workload,
  all: readonly Pod[],
  restartKey: string,
): OnDeleteProgress {
  const { metadata, spec, status } = workload;
  const pods = all.filter((pod) => pod.metadata.ownerReferences?.some(({ uid }) => uid === metadata.uid));
  const isOld = (pod: Pod): boolean => pod.metadata.annotations?.[restartAnnotation] !== restartKey;
  const isReady = (pod: Pod): boolean => readiness(pod).state === 'ready';
  const wanted = status?.desiredNumberScheduled ?? spec?.replicas ?? 0;
  const isSettled =
    status?.observedGeneration === metadata.generation &&
    pods.length >= wanted &&
    pods.every((pod) => !pod.metadata.deletionTimestamp && (isOld(pod) || isReady(pod)));
  const byName = (a: Pod, b: Pod): number =>
    (a.metadata.name ?? '').localeCompare(b.metadata.name ?? '', 'en', { numeric: true });
  // A pod that is down goes first, or two would be down at once. A StatefulSet may recreate pods only in order.
  const old = pods.filter(isOld).toSorted((a, b) => Number(isReady(a)) - Number(isReady(b)) || byName(a, b));
  const next = isSettled ? old[0] : undefined;
  return { done: isSettled && old.length === 0, next, replaced: pods.length - old.length, wanted };
}
