// The endings that the engine cannot reach: an invalid or forbidden spec, a status that cannot be stored, a defect,
// and a crash.
import { BelayError, defectStackOf, objectAt, statusOf, type JsonObject, type KubeObject } from '@belay/core';
import type { Target } from '@belay/kube';
import {
  failureAnnotationFor,
  failureIn,
  isFinished,
  readStoredStatus,
  timestamp,
  type WorkflowStatus,
} from '@belay/workflow';
import { RestrictionViolated } from '../config/restrictions.ts';
import { isRefusedAsInvalid, isRefusedAsTooLarge } from '../refusals.ts';
import { logDefect, type Log } from '../reporting/telemetry.ts';
import type { WriteResult } from '../workflow-client.ts';
import { recordEnding, type StatusSinks } from './ending.ts';

type Failure = { readonly phase: 'Failed' | 'Error'; readonly message: string };

/** The status has grown so large that there is no point in offering it to the server. */
export class StatusTooLarge extends Error {}

const tooLarge =
  'the status is too large to store. Split the workflow into child workflows, or pass less data in parameters and outputs.';

export const crashedTwice: Failure = {
  phase: 'Error',
  message:
    'the controller crashed twice while it ran this workflow, so it was ended without its exit handler. Make it handle less data at once, or give the controller more memory.',
};

/** Undefined for an error that should not end the workflow, such as a right that the controller lacks. */
export function failureFrom(thrown: unknown, target: Target, log: Log): Failure | undefined {
  if (isTooLarge(thrown)) return { phase: 'Error', message: tooLarge };
  if (thrown instanceof RestrictionViolated) return { phase: 'Error', message: thrown.message };
  const { code, message } = BelayError.from(thrown);
  const stack = defectStackOf(thrown);
  if (stack !== undefined) logDefect(log, target, stack);
  return code === 'Internal' || isRefusedAsInvalid(thrown) ? { phase: 'Error', message } : undefined;
}

/**
 * The last stored version of a workflow whose next status was too large, annotated so that a new engine ends it through
 * its exit handlers and clean-up. Undefined if the run that `began` from that object was such an attempt.
 */
export function markedTooLarge(thrown: unknown, began: KubeObject, last: KubeObject): JsonObject | undefined {
  if (!isTooLarge(thrown) || failureIn(began.metadata.annotations, phaseOf(began)) !== undefined)
    return undefined;
  const { annotations } = last.metadata;
  const failure = failureAnnotationFor(annotations, phaseOf(last), tooLarge);
  return { ...last, metadata: { ...last.metadata, annotations: { ...annotations, ...failure } } };
}

function phaseOf(object: KubeObject): WorkflowStatus {
  return { phase: statusOf(object).phase === 'Running' ? 'Running' : 'Pending' };
}

/** Ends the workflow and its unfinished nodes. False after a conflict: it has then done nothing. */
export async function forceEnding(
  object: KubeObject,
  failure: Failure,
  sinks: StatusSinks,
): Promise<boolean> {
  const { status: stored } = await readStoredStatus(object);
  const finishedAt = timestamp(Date.now());
  const nodes = Object.values(stored?.nodes ?? {}).map(
    (node) => [node.id, isFinished(node) ? node : { ...node, phase: failure.phase, finishedAt }] as const,
  );
  const outcome = {
    ...failure,
    startedAt: stored?.startedAt ?? finishedAt,
    finishedAt,
    synchronization: undefined,
    conditions: [{ type: 'Completed', status: 'True' }],
  };
  const record = (status: WorkflowStatus, kept?: JsonObject): Promise<WriteResult> =>
    recordEnding({ by: 'force', object: { ...object, status: { ...kept, ...status } }, status }, sinks);
  // A status that Belay cannot read is still the only record of what has run.
  const whole = stored
    ? record({ ...stored, ...outcome, nodes: Object.fromEntries(nodes) })
    : record(outcome, objectAt(object, 'status'));
  const { isStored } = await whole.catch((error: unknown) => {
    // If the server will not take the whole status, the outcome alone still ends the workflow.
    if (!isTooLarge(error) && !isRefusedAsInvalid(error)) throw error;
    return record(outcome);
  });
  return isStored;
}

function isTooLarge(error: unknown): boolean {
  return error instanceof StatusTooLarge || isRefusedAsTooLarge(error);
}
