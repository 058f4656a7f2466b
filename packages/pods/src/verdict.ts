import { listAt, numberAt, objectAt, textAt, valueAt, type Json, type JsonObject } from '@belay/core';
import { mainEndedAnnotation } from './settings.ts';

export interface Ending {
  readonly state: 'ended';
  readonly phase: 'Succeeded' | 'Failed' | 'Error';
  /** Without what `main` itself said. */
  readonly message?: string | undefined;
  /** Of `main`, if it ran to an end of its own. */
  readonly exit?: { readonly code: number; readonly said: string } | undefined;
  /** The pod was taken away, which is no fault of the step's. */
  readonly lost?: 'deleted' | 'evicted' | undefined;
}

export type PodVerdict =
  | { readonly state: 'pending' | 'running'; readonly message: string | undefined }
  | Ending;

export const podDeleted: Ending = { state: 'ended', phase: 'Error', message: 'pod deleted', lost: 'deleted' };

export const pastDeadline: Ending = {
  state: 'ended',
  phase: 'Failed',
  message: 'Step exceeded its deadline: Pod was active on the node longer than the specified deadline',
};

/** A step ends when `main` does, a second or two before its pod says so, and whatever its sidecars are doing. */
export function judgePod(pod: JsonObject | undefined): PodVerdict {
  if (pod === undefined) return podDeleted;
  const containers = listAt(pod, 'status', 'containerStatuses');
  const inits = listAt(pod, 'status', 'initContainerStatuses');
  const main = mainStatusOf(pod);
  const [phase, reason, message] = ['phase', 'reason', 'message'].map((field) =>
    textAt(pod, 'status', field),
  );
  const mainEndedAt = endOf(main);

  const grace = (numberAt(pod, 'metadata', 'deletionGracePeriodSeconds') ?? 0) * 1000;
  const deletedAt = Date.parse(textAt(pod, 'metadata', 'deletionTimestamp') ?? '') - grace;
  // A program that is told to stop may exit 0, so only an end before the deletion counts.
  if (!Number.isNaN(deletedAt) && !(mainEndedAt < deletedAt)) return podDeleted;

  // The same goes for the deadline, which the pod's phase may show only later.
  const deadline = deadlineOf(pod);
  const inTime = mainEndedAt < deadline || textAt(pod, 'metadata', 'annotations', mainEndedAnnotation);
  if (!inTime && (reason === 'DeadlineExceeded' || mainEndedAt >= deadline)) return pastDeadline;
  if (phase === 'Failed' && reason !== undefined && reason !== 'DeadlineExceeded') {
    const cause = [reason, message].filter(Boolean).join(': ');
    return { state: 'ended', phase: 'Failed', message: cause, lost: 'evicted' };
  }

  const brokenInit = phase === 'Failed' && !(mainEndedAt > 0) ? inits.find(codeOf) : undefined;
  if (brokenInit !== undefined) {
    const ours = /^(init|belay-init|belay-inputs)$/.test(textAt(brokenInit, 'name') ?? '');
    return { state: 'ended', phase: ours ? 'Error' : 'Failed', message: withWords(brokenInit) };
  }

  const code = codeOf(main);
  // A short program can end while its pod is still Pending, and `argo logs` passes over such a pod.
  if (code !== undefined && phase === 'Pending' && !isLive(pod))
    return { state: 'running', message: undefined };
  if (code !== undefined) {
    const exit = { code, said: textAt(main, 'state', 'terminated', 'message') ?? '' };
    if (code !== 0) return { state: 'ended', phase: 'Failed', message: describeExit(main), exit };
    const broken = containers.find(
      (other) => ![undefined, 0, 137, 143].includes(codeOf(other)) && endOf(other) <= mainEndedAt,
    );
    return {
      state: 'ended',
      phase: broken ? 'Failed' : 'Succeeded',
      message: broken ? withWords(broken) : undefined,
      exit,
    };
  }

  if (phase === 'Succeeded' || phase === 'Failed') return { state: 'ended', phase, message };
  const running = phase === 'Running' || objectAt(main, 'state', 'running') !== undefined;
  return { state: running ? 'running' : 'pending', message: obstacleOf(pod, [...inits, ...containers]) };
}

/** By the server's clock. NaN when there is none. */
export function deadlineOf(pod: JsonObject | undefined): number {
  const seconds = numberAt(pod, 'spec', 'activeDeadlineSeconds') ?? NaN;
  return Date.parse(textAt(pod, 'status', 'startTime') ?? '') + seconds * 1000;
}

/** The pod's IP, once every container is ready. */
export function addressOnceReady(pod: JsonObject | undefined): string | undefined {
  const containers = listAt(pod, 'status', 'containerStatuses');
  return containers.length > 0 && containers.every((container) => valueAt(container, 'ready') === true)
    ? textAt(pod, 'status', 'podIP')
    : undefined;
}

export function mainStatusOf(pod: JsonObject | undefined): Json | undefined {
  return listAt(pod, 'status', 'containerStatuses').find((container) => textAt(container, 'name') === 'main');
}

/** Whether any container may still be running, or has yet to. */
export function isLive(pod: JsonObject): boolean {
  if (['Succeeded', 'Failed'].includes(textAt(pod, 'status', 'phase') ?? '')) return false;
  const containers = listAt(pod, 'status', 'containerStatuses');
  return containers.length === 0 || containers.some((container) => codeOf(container) === undefined);
}

/** As in Argo, a command that cannot start exits 64. */
function codeOf(container: Json | undefined): number | undefined {
  const terminated = objectAt(container, 'state', 'terminated');
  return terminated?.reason === 'StartError' ? 64 : numberAt(terminated, 'exitCode');
}

function endOf(container: Json | undefined): number {
  return Date.parse(textAt(container, 'state', 'terminated', 'finishedAt') ?? '');
}

function describeExit(container: Json | undefined): string {
  const reason = textAt(container, 'state', 'terminated', 'reason') ?? 'Error';
  return `${textAt(container, 'name')}: ${reason} (exit code ${codeOf(container)})`;
}

function withWords(container: Json): string {
  return [describeExit(container), textAt(container, 'state', 'terminated', 'message')?.trim()]
    .filter(Boolean)
    .join(': ');
}

function obstacleOf(pod: JsonObject, containers: readonly Json[]): string | undefined {
  const unscheduled = listAt(pod, 'status', 'conditions').find(
    (condition) => textAt(condition, 'type') === 'PodScheduled' && textAt(condition, 'status') === 'False',
  );
  const waits = containers
    .map((container) => objectAt(container, 'state', 'waiting'))
    .filter((wait) => wait !== undefined);
  const cause = unscheduled ?? waits.find((wait) => wait.message !== undefined) ?? waits[0];
  return [textAt(cause, 'reason'), textAt(cause, 'message')].filter(Boolean).join(': ') || undefined;
}
