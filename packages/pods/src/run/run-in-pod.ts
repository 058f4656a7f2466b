import type { Start, StepContext, StepResult } from '@belay/workflow';
import type { PodEnvironment } from '../environment.ts';
import { StepPod } from '../watch/step-pod.ts';
import { runContainerStep } from './container-step.ts';
import { runExecutorStep } from './executor-step.ts';

/** Identifies a step's pod, for cleaning up after it. */
export interface PodOfStep {
  readonly name: string;
  readonly idempotencyKey: string;
  /** Whether it is an executor pod, which also has a WorkflowTaskResult. */
  readonly executor: boolean;
}

interface RunOptions {
  /** Whether an executor pod that is lost in the middle of its action may be replaced. */
  readonly isRepeatable: boolean;
  /** Is called before the pod is created. */
  readonly onPod: (pod: PodOfStep) => void;
}

/** For the controller: runs any step as a pod of a stored Workflow. */
export async function runInPod(
  environment: PodEnvironment,
  start: Start,
  context: StepContext,
  { isRepeatable, onPod }: RunOptions,
): Promise<StepResult> {
  const { step, idempotencyKey } = start;
  const pod = await StepPod.of(environment, start, context);
  onPod({ name: pod.target.name, idempotencyKey, executor: step.kind !== 'container' });
  return step.kind === 'container'
    ? runContainerStep(pod, step)
    : pod.run((each) => runExecutorStep(each, step, isRepeatable));
}
