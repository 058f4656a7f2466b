// When a step's pod is replaced, because nothing of the step has run in it. Pure.
import type { Pod } from '@belay/core';
import type { PodSettings } from '../environment.ts';
import { stepStatusesOf } from './step-containers.ts';

const defaultMaxRestarts = 3;
/** The kubelet's reasons for failing a pod that say nothing about the pod itself. */
const infrastructureReasons = /^(Evicted|NodeShutdown|NodeAffinity|UnexpectedAdmissionError|OutOf.+)$/;

/** No node can have started it. */
export function wasDeletedUnscheduled({ metadata, spec }: Pod): boolean {
  return metadata.deletionTimestamp !== undefined && spec?.nodeName === undefined;
}

/** Whether `failedPodRestart` applies. A container whose state is unknown may have run. */
export function isRestartable(pod: Pod, restarts: number, { failedPodRestart }: PodSettings): boolean {
  const { enabled = false, maxRestarts = defaultMaxRestarts } = failedPodRestart ?? {};
  const { phase, reason = '', initContainerStatuses = [] } = pod.status ?? {};
  if (!enabled || restarts >= maxRestarts || phase !== 'Failed' || !infrastructureReasons.test(reason))
    return false;
  const own = new Set(
    pod.spec?.initContainers?.flatMap(({ name, restartPolicy }) => (restartPolicy ? [] : name)),
  );
  const isInitializing = initContainerStatuses.some(
    ({ name, state }) => own.has(name) && state?.terminated?.exitCode !== 0,
  );
  return stepStatusesOf(pod).every((status) => {
    const { state, lastState } = status ?? {};
    if (state?.running ?? lastState?.terminated) return false;
    return state?.terminated === undefined || (isInitializing && !state.terminated.startedAt);
  });
}
