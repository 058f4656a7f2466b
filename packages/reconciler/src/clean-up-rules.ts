import { objectAt, parseDuration, textAt, type JsonObject } from '@belay/core';
import type { NodePhase, Workflow, WorkflowStatus } from '@belay/workflow';

/**
 * On a finished Workflow that still has something to be deleted: when, in Unix seconds. The controller watches
 * only those that have it, so that others cost it nothing.
 */
export const cleanUpLabel = 'belay/clean-up-at';

type Spec = Pick<Workflow['spec'], 'ttlStrategy' | 'podGC'>;
type Ending = Pick<WorkflowStatus, 'phase' | 'finishedAt'>;

/** The label's first value. */
export function firstCleanUp(spec: Spec, status: Ending): string | undefined {
  const podsAt = spec.podGC?.strategy ? endOf(status) + podDelay(spec) : Infinity;
  return labelFor(Math.min(podsAt, expiryOf(spec, status)));
}

export function labelFor(at: number): string | undefined {
  // A label's value can have no sign, and so no exponent either.
  return at < Number.MAX_SAFE_INTEGER ? String(Math.ceil(Math.max(at, 0) / 1000)) : undefined;
}

/** Infinity when it is to be kept. */
export function expiryOf({ ttlStrategy = {} }: Spec, status: Ending): number {
  const { secondsAfterSuccess, secondsAfterFailure, secondsAfterCompletion = Infinity } = ttlStrategy;
  const seconds =
    (status.phase === 'Succeeded' ? secondsAfterSuccess : secondsAfterFailure) ?? secondsAfterCompletion;
  return endOf(status) + seconds * 1000;
}

export function podDelay({ podGC }: Spec): number {
  return parseDuration(podGC?.deleteDelayDuration || '5s');
}

/** Whether `podGC` wants the pod of a finished step deleted, given how the step and the workflow stand. */
export function isGarbage(
  { podGC }: Spec,
  pod: JsonObject,
  step: NodePhase | undefined,
  workflow: WorkflowStatus['phase'],
): boolean {
  const wanted = {
    '': false,
    OnPodCompletion: true,
    OnPodSuccess: step === 'Succeeded',
    OnWorkflowCompletion: workflow !== 'Running',
    OnWorkflowSuccess: workflow === 'Succeeded',
  }[podGC?.strategy ?? ''];
  const { matchLabels = {}, matchExpressions = [] } = podGC?.labelSelector ?? {};
  const label = (key: string): string | undefined => textAt(objectAt(pod, 'metadata', 'labels'), key);
  const holds = ({ key, operator, values = [] }: (typeof matchExpressions)[number]): boolean => {
    const isIn = operator.endsWith('In')
      ? values.some((value) => value === label(key))
      : label(key) !== undefined;
    return isIn === (operator === 'In' || operator === 'Exists');
  };
  return (
    wanted &&
    Object.entries(matchLabels).every(([key, value]) => label(key) === value) &&
    matchExpressions.every(holds)
  );
}

/** Infinity while it runs. */
function endOf({ finishedAt }: Ending): number {
  return Date.parse(finishedAt ?? '') || Infinity;
}
