// Which of a pod's containers do the step's work, and which one is ours. Pure.
import { annotationOf, listAt, textAt, tryParseJson, type ContainerStatus, type Pod } from '@belay/core';
import { isRestarted, restartRulesOf } from '../manifest/restarts.ts';
import { reportKeyVariable } from '../results/report.ts';

/** Lists the containers of a `containerSet`. */
export const containersAnnotation = 'belay/containers';

export function stepContainersOf(pod: Pod): string[] {
  const listed = annotationOf(pod, containersAnnotation);
  return listed === undefined ? ['main'] : listAt(tryParseJson(listed)).flatMap((name) => textAt(name) ?? []);
}

/** A container that has failed and that the kubelet will start again counts as waiting. */
export function stepStatusesOf(pod: Pod): (ContainerStatus | undefined)[] {
  return stepContainersOf(pod).map((name) => {
    const status = pod.status?.containerStatuses?.find((each) => each.name === name);
    const code = status?.state?.terminated?.exitCode;
    const isOver = pod.status?.phase === 'Failed' || pod.metadata.deletionTimestamp !== undefined;
    const restarts = code !== undefined && !isOver && isRestarted(restartRulesOf(pod, name), code);
    return restarts ? { name, state: { waiting: { reason: 'Restarting' } } } : status;
  });
}

/**
 * The status of `main`. For a `containerSet` it is that of a container that has not ended, or else of the first that
 * failed, with the time at which the last one ended.
 */
export function mainStatusOf(pod: Pod): ContainerStatus | undefined {
  const statuses = stepStatusesOf(pod);
  if (statuses.length === 1) return statuses[0];
  const unended = statuses.filter((status) => !status?.state?.terminated);
  if (unended.length > 0) return unended.find((status) => status?.state?.running) ?? unended[0];
  const endOf = (status: ContainerStatus | undefined): string => status?.state?.terminated?.finishedAt ?? '';
  const byEnd = statuses.toSorted((a, b) => endOf(a).localeCompare(endOf(b)));
  const chosen = byEnd.find((status) => status?.state?.terminated?.exitCode) ?? byEnd[0];
  return {
    ...chosen,
    state: { terminated: { ...chosen?.state?.terminated, finishedAt: endOf(byEnd.at(-1)) } },
  };
}

/** The name of the container that directs the wrappers, if the pod has one. */
export function companionOf({ spec }: Pod): string | undefined {
  return spec?.containers?.find(
    ({ args, env }) => args?.[0] === 'wait' && env?.some(({ name }) => name === reportKeyVariable),
  )?.name;
}
