import { BelayError } from '@belay/core';
import type { Workflow } from '../spec/schema.ts';
import { isStep, type WorkflowStatus } from '../status/types.ts';
import { isUndo } from './lifecycle/on-stop.ts';
import type { Start } from './protocol/effects.ts';
import { nodeSourceOf, restoreStep } from './scope/restore.ts';
import { restoreRun } from './stored-work.ts';

type RunningStep = Pick<Start, 'step' | 'idempotencyKey'>;

/** Looks up a stored workflow's Running steps by node id, with their tags filled. Nothing is run or decided. */
export function runningSteps(
  workflow: Workflow,
  stored: WorkflowStatus,
  now: number,
): (id: string) => RunningStep | undefined {
  if (stored.phase !== 'Running') return () => undefined;
  const run = restoreRun(workflow, stored, now);
  return (id) => {
    const node = run.nodes.byId(id);
    const source = node?.phase === 'Running' && isStep(node) && !isUndo(node) && nodeSourceOf(run, node);
    if (!source) return undefined;
    try {
      const { step } = restoreStep(run, source);
      return step && { step, idempotencyKey: run.outbox.seedOf(id) };
    } catch (error) {
      // An engine would not resume a step whose tags no longer resolve.
      if (error instanceof BelayError) return undefined;
      throw error;
    }
  };
}
