import type { StepResult } from '@belay/workflow';
import { runContainerStep, type ContainerRun } from './container-step.ts';
import { runInExecutor } from './executor-step.ts';
import { StepPod } from './step-pod.ts';

export interface PodOfStep {
  readonly name: string;
  readonly idempotencyKey: string;
  /** Whether it is an executor pod, which also has a WorkflowTaskResult. */
  readonly executor: boolean;
}

/** Runs any step as a pod of a stored Workflow. `onPod` is called before the pod is created. */
export async function runInPod(
  run: Pick<ContainerRun, 'host' | 'start' | 'context'>,
  onPod: (pod: PodOfStep) => void,
): Promise<StepResult> {
  const { step, idempotencyKey } = run.start;
  const pod = await StepPod.of(run.host, run.start, run.context);
  onPod({ name: pod.target.name, idempotencyKey, executor: step.kind !== 'container' });
  return pod.stoppedOnCancel(
    step.kind === 'container'
      ? runContainerStep({ ...run, pod, step })
      : runInExecutor({ ...run, pod, step }),
  );
}
