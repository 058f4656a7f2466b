// What the status of a pod means for its step. Pure.
import type { ContainerStatus, Pod } from '@belay/core';
import type { ContainerState, StepResult } from '@belay/workflow';
import { companionOf, mainStatusOf, stepContainersOf, stepStatusesOf } from './step-containers.ts';

/** How a step ended. Its `message` leaves out the termination message of `main`. */
export interface PodOutcome extends Pick<StepResult, 'phase' | 'reason' | 'message'> {
  readonly state: 'ended';
  /** The exit code and termination message of `main`, if it exited by itself. */
  readonly exit?: { readonly code: number; readonly message: string } | undefined;
}

export type PodVerdict =
  | { readonly state: 'pending' | 'running'; readonly message?: string | undefined }
  | PodOutcome;

/** Marks a pod whose deadline was set only to stop its sidecars. */
export const mainEndedAnnotation = 'belay/main-ended';

export const podDeleted: PodOutcome = {
  state: 'ended',
  phase: 'Error',
  reason: 'PodDeleted',
  message: 'pod deleted',
};

export const pastDeadline: PodOutcome = {
  state: 'ended',
  phase: 'Failed',
  reason: 'DeadlineExceeded',
  message: 'Step exceeded its deadline: Pod was active on the node longer than the specified deadline',
};

const containerFailed: PodOutcome = { state: 'ended', phase: 'Failed', reason: 'ContainerFailed' };

/** A step ends when `main` exits, whatever its sidecars are doing. The pod's phase follows a second or two later. */
export function judgePod(pod: Pod): PodVerdict {
  const interruption = interruptionOf(pod);
  if (interruption !== undefined) return interruption;
  const { phase, message, containerStatuses = [], initContainerStatuses = [] } = pod.status ?? {};
  const main = mainStatusOf(pod);

  const code = exitCodeOf(main);
  const failedAssistant = code === 0 ? undefined : failedAssistantOf(pod);
  if (failedAssistant !== undefined)
    return { ...containerFailed, phase: 'Error', message: describeFailure(failedAssistant) };
  const failedInit = initContainerStatuses.find(exitCodeOf);
  if (failedInit !== undefined && phase === 'Failed' && !(finishedAt(main) > 0))
    return { ...containerFailed, message: describeFailure(failedInit) };
  // The other containers of a set could wait for ever for this one.
  const unstarted =
    code === undefined
      ? stepStatusesOf(pod).find((each) => each?.state?.terminated?.reason === 'StartError')
      : undefined;
  if (unstarted !== undefined) return { ...containerFailed, message: describeFailure(unstarted) };

  if (main !== undefined && code !== undefined) {
    const exit = { code, message: main.state?.terminated?.message ?? '' };
    if (code !== 0) return { ...containerFailed, message: describeExit(main), exit };
    // A sidecar that exits 137 or 143 was stopped by a signal, and did not fail.
    const failedSidecar = containerStatuses.find(
      (other) =>
        other.name !== companionOf(pod) &&
        ![undefined, 0, 137, 143].includes(exitCodeOf(other)) &&
        finishedAt(other) <= finishedAt(main),
    );
    if (failedSidecar !== undefined)
      return { ...containerFailed, message: describeFailure(failedSidecar), exit };
    return mayHaveBeenEvicted(pod) ? { state: 'running' } : { state: 'ended', phase: 'Succeeded', exit };
  }

  if (phase === 'Succeeded') return { state: 'ended', phase, message };
  if (phase === 'Failed') return { ...containerFailed, message };
  return {
    state: phase === 'Running' || main?.state?.running ? 'running' : 'pending',
    message: waitingReason(pod),
  };
}

/** A container of ours that has failed. It has done its own retries, so one by the kubelet is not waited for. */
function failedAssistantOf(pod: Pod): ContainerStatus | undefined {
  const { initContainerStatuses = [], containerStatuses = [] } = pod.status ?? {};
  // Ours is the first, and one of the user's may have its usual name.
  const ours = [
    ...initContainerStatuses
      .slice(0, 1)
      .filter(({ name = '' }) => /^(init|belay-init|belay-inputs)$/.test(name)),
    ...containerStatuses.filter(({ name }) => name === companionOf(pod)),
  ];
  return ours
    .map((each) => (each.lastState?.terminated?.exitCode ? { ...each, state: each.lastState } : each))
    .find(exitCodeOf);
}

/** The state of each container of a `containerSet`. */
export function containerStatesOf(pod: Pod): ContainerState[] {
  const names = stepContainersOf(pod);
  return stepStatusesOf(pod).map((status, index) => {
    const [name = '', code] = [names[index], exitCodeOf(status)];
    if (status === undefined || code === undefined)
      return { name, phase: status?.state?.running ? 'Running' : 'Pending' };
    return code === 0
      ? { name, phase: 'Succeeded' }
      : { name, phase: 'Failed', message: describeFailure(status) };
  });
}

/** Whether a container runs on that nothing will end. The companion ends by itself. */
export function hasLiveSidecars(pod: Pod): boolean {
  const statuses = pod.status?.containerStatuses?.filter(({ name }) => name !== companionOf(pod));
  return (
    isLive({ ...pod, status: { ...pod.status, containerStatuses: statuses } }) ||
    pod.spec?.restartPolicy === 'Always'
  );
}

/** A deletion, deadline or eviction that came before `main` exited. It overrides the exit code, since a program may exit 0 on SIGTERM. */
function interruptionOf(pod: Pod): PodOutcome | undefined {
  const { annotations, deletionTimestamp = '', deletionGracePeriodSeconds = 0 } = pod.metadata;
  const { phase, reason, message, conditions = [] } = pod.status ?? {};
  const exitedAt = finishedAt(mainStatusOf(pod));

  const deletedAt = Date.parse(deletionTimestamp) - Number(deletionGracePeriodSeconds) * 1000;
  // `exitedAt` is NaN until `main` has exited.
  if (!Number.isNaN(deletedAt) && !(exitedAt < deletedAt)) return podDeleted;

  // The times are compared too, because the pod's `reason` is set only later.
  const deadline = deadlineOf(pod);
  const inTime = exitedAt < deadline || annotations?.[mainEndedAnnotation];
  if (!inTime && (reason === 'DeadlineExceeded' || exitedAt >= deadline)) return pastDeadline;

  // If every container exits 0 on SIGTERM, the kubelet may call the pod that it evicted Succeeded.
  const disruption = conditions.find(
    (each) =>
      each.type === 'DisruptionTarget' && each.status === 'True' && each.reason === 'TerminationByKubelet',
  );
  const isOver = phase === 'Failed' || phase === 'Succeeded';
  const cause =
    isOver && reason !== undefined && reason !== 'DeadlineExceeded' ? { reason, message } : disruption;
  return (
    cause && {
      state: 'ended',
      phase: 'Failed',
      reason: 'PodEvicted',
      message: joinClauses(cause.reason, cause.message),
    }
  );
}

/**
 * A kubelet reports the exits in a pod that it has evicted just before the eviction, and by then the pod's sandbox is
 * gone. When containers exit by themselves, the sandbox is still there. Before Kubernetes 1.29 no condition says so.
 */
function mayHaveBeenEvicted(pod: Pod): boolean {
  const { phase, conditions = [] } = pod.status ?? {};
  const hasSandbox = conditions.some(
    ({ type, status }) => type === 'PodReadyToStartContainers' && status === 'True',
  );
  return (phase === 'Running' || phase === 'Pending') && !isLive(pod) && !hasSandbox;
}

/** When `main` exited, if it has. */
export function exitTimeOf(pod: Pod): number | undefined {
  return finishedAt(mainStatusOf(pod)) || undefined;
}

export function succeededBefore(pod: Pod, time: number): boolean {
  const [verdict, main] = [judgePod(pod), mainStatusOf(pod)];
  const hasFailed = verdict.state === 'ended' && verdict.phase !== 'Succeeded';
  return !hasFailed && exitCodeOf(main) === 0 && finishedAt(main) < time;
}

/** By the server's clock. NaN when the pod has none. */
export function deadlineOf({ spec, status }: Pod): number {
  return Date.parse(status?.startTime ?? '') + Number(spec?.activeDeadlineSeconds) * 1000;
}

/** The pod's IP, once every container is ready. */
export function readyAddressOf({ status: { containerStatuses = [], podIP } = {} }: Pod): string | undefined {
  return containerStatuses.length > 0 && containerStatuses.every(({ ready }) => ready) ? podIP : undefined;
}

/** Whether any container is running or has yet to run. */
export function isLive(pod: Pod): boolean {
  const { phase, containerStatuses = [] } = pod.status ?? {};
  if (phase === 'Succeeded' || phase === 'Failed') return false;
  if (mainStatusOf(pod)?.state?.waiting) return true;
  return containerStatuses.length === 0 || containerStatuses.some((each) => exitCodeOf(each) === undefined);
}

/** Whether `main` is running, or a node may yet start it. */
export function mayBeWorking(pod: Pod): boolean {
  return pod.spec?.nodeName !== undefined && isLive(pod) && exitCodeOf(mainStatusOf(pod)) === undefined;
}

export function joinClauses(...clauses: (string | undefined)[]): string {
  return clauses.filter(Boolean).join(': ');
}

/** As in Argo, a command that cannot start exits 64. */
function exitCodeOf(container: ContainerStatus | undefined): number | undefined {
  const terminated = container?.state?.terminated;
  return terminated?.reason === 'StartError' ? 64 : terminated?.exitCode;
}

/** NaN for a container that has not exited. */
function finishedAt(container: ContainerStatus | undefined): number {
  return Date.parse(container?.state?.terminated?.finishedAt ?? '');
}

function describeExit(container: ContainerStatus): string {
  return `${container.name}: ${container.state?.terminated?.reason ?? 'Error'} (exit code ${exitCodeOf(container)})`;
}

function describeFailure(container: ContainerStatus): string {
  return joinClauses(describeExit(container), container.state?.terminated?.message?.trim());
}

/** Why the pod is not scheduled, or else why one of its containers has not started. */
function waitingReason(pod: Pod): string | undefined {
  const { conditions = [], initContainerStatuses = [], containerStatuses = [] } = pod.status ?? {};
  const unscheduled = conditions.find(({ type, status }) => type === 'PodScheduled' && status === 'False');
  const waits = [...initContainerStatuses, ...containerStatuses].flatMap(({ state }) => state?.waiting ?? []);
  const cause = unscheduled ?? waits.find(({ message }) => message !== undefined) ?? waits[0];
  return joinClauses(cause?.reason, cause?.message) || undefined;
}
