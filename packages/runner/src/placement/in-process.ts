import {
  outcomeUnknown,
  type BuiltInStep,
  type Start,
  type StepContext,
  type StepResult,
} from '@belay/workflow';
import type { StepEnvironment } from '../steps/executor.ts';
import { executeStep, isRepeatable } from '../steps/executors.ts';

/** Runs a built-in step in this process. An action that is not safe to repeat is recorded before it is sent. */
export async function runInProcess(
  { node, idempotencyKey, step, resumed, mayHaveActed }: Start<BuiltInStep>,
  context: StepContext,
  environment: StepEnvironment,
): Promise<StepResult> {
  const acted = resumed === 'Running';
  if (!acted && !isRepeatable(step)) {
    if (mayHaveActed) return outcomeUnknown('the step was interrupted');
    await context.recordAction();
  }
  return executeStep({ node, idempotencyKey, step, acted }, context, environment);
}
