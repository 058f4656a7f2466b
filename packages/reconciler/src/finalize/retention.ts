import {
  annotationOf,
  labelOf,
  metadataOf,
  objectAt,
  parseDuration,
  textAt,
  type JsonObject,
} from '@belay/core';
import { archivesLogsAnnotation } from '@belay/pods';
import {
  artifactGCFinalizer,
  readRetention,
  type NodeStatus,
  type Workflow,
  type WorkflowStatus,
} from '@belay/workflow';

/**
 * When the next stage of a finished Workflow's finalization is due, in Unix seconds, or `never`. A finished
 * Workflow without it was finished by another controller, such as Argo's.
 */
export const cleanUpLabel = 'belay/clean-up-at';
/** Selects the finished Workflows that the controller watches. The others cost it nothing. */
export const needsCleanUp = `${cleanUpLabel}!=never`;

export type Retention = Pick<Workflow['spec'], 'ttlStrategy' | 'podGC' | 'artifactGC'> & {
  readonly hasArtifactGC?: boolean;
  readonly hasBudget?: boolean;
  readonly alwaysDeletesClaims?: boolean;
};
type Outcome = Pick<WorkflowStatus, 'phase' | 'finishedAt'>;

export function wholeSpecOf(workflow: JsonObject): JsonObject {
  return objectAt(workflow, 'status', 'storedWorkflowTemplateSpec') ?? objectAt(workflow, 'spec') ?? {};
}

export function retentionOf(workflow: JsonObject): Retention {
  const spec = wholeSpecOf(workflow);
  return {
    ...readRetention(spec),
    ...(metadataOf(workflow).finalizers?.includes(artifactGCFinalizer) && { hasArtifactGC: true }),
    ...(objectAt(spec, 'podDisruptionBudget') && { hasBudget: true }),
    ...(textAt(spec, 'volumeClaimGC', 'strategy') === 'OnWorkflowCompletion' && {
      alwaysDeletesClaims: true,
    }),
  };
}

export function cleanUpLabelFor(at: number): string {
  // A label's value can have no sign, and so no exponent either.
  return at < Number.MAX_SAFE_INTEGER ? String(Math.ceil(Math.max(at, 0) / 1000)) : 'never';
}

/** When the time to live runs out. Infinity for a workflow that has none. */
export function expiryOf({ ttlStrategy = {} }: Retention, status: Outcome): number {
  const { secondsAfterSuccess, secondsAfterFailure, secondsAfterCompletion = Infinity } = ttlStrategy;
  const seconds =
    (status.phase === 'Succeeded' ? secondsAfterSuccess : secondsAfterFailure) ?? secondsAfterCompletion;
  return endOf(status) + seconds * 1000;
}

/** When `podGC` deletes the pods that are left at the end. Infinity for a workflow that has no strategy. */
export function podGCTime(retention: Retention, status: Outcome): number {
  return retention.podGC?.strategy ? endOf(status) + podDeleteDelay(retention) : Infinity;
}

export function podDeleteDelay({ podGC }: Retention): number {
  return parseDuration(podGC?.deleteDelayDuration || '5s');
}

/** Whether `podGC` wants the pod of a finished step deleted, given its node and the workflow's phase. */
export function isGarbage(
  { podGC }: Retention,
  pod: JsonObject,
  step: Pick<NodeStatus, 'phase' | 'outputs'> | undefined,
  workflow: WorkflowStatus['phase'],
): boolean {
  const wanted = {
    '': false,
    OnPodCompletion: true,
    OnPodSuccess: step?.phase === 'Succeeded',
    OnWorkflowCompletion: workflow !== 'Running',
    OnWorkflowSuccess: workflow === 'Succeeded',
  }[podGC?.strategy ?? ''];
  const { matchLabels = {}, matchExpressions = [] } = podGC?.labelSelector ?? {};
  const holds = ({ key, operator, values = [] }: (typeof matchExpressions)[number]): boolean => {
    const value = labelOf(pod, key);
    const isIn = value !== undefined && (!operator.endsWith('In') || values.includes(value));
    return isIn === (operator === 'In' || operator === 'Exists');
  };
  const hasOnlyLog =
    annotationOf(pod, archivesLogsAnnotation) !== undefined &&
    !step?.outputs?.artifacts?.some(({ name, path }) => !path && name.endsWith('-logs'));
  return (
    wanted &&
    !hasOnlyLog &&
    Object.entries(matchLabels).every(([key, value]) => labelOf(pod, key) === value) &&
    matchExpressions.every(holds)
  );
}

/** Infinity while the workflow runs. */
function endOf({ finishedAt }: Outcome): number {
  return Date.parse(finishedAt ?? '') || Infinity;
}
