import type { Pod } from '@belay/core';
import type { Start, StepContext, StepResult } from '@belay/workflow';
import type { PodEnvironment } from '../environment.ts';
import { StepPod } from '../watch/step-pod.ts';
import { runContainerStep } from './container-step.ts';

const outputsUnreadable: StepResult = {
  phase: 'Error',
  reason: 'OutputUnreadable',
  message:
    "its pod succeeded, but another controller created it, and Belay cannot read that pod's outputs. To run the step again, retry the workflow.",
};

/** Follows the pod that another controller created for a step. Resolves to undefined if there is no such pod. */
export async function takeUpInheritedPod(
  environment: PodEnvironment,
  start: Start,
  context: StepContext,
): Promise<StepResult | undefined> {
  const pod = await StepPod.of(environment, { ...start, resumed: 'Running' }, context);
  const found = await pod.find({ signal: context.detached, retryForever: true });
  if (found === undefined || !pod.isInherited(found)) return undefined;
  const { step, pod: request } = start;
  const result = await (step.kind === 'container'
    ? runContainerStep(pod, step)
    : pod.run((each) => followToEnd(each, found)));
  const hasOutputs =
    step.kind === 'container'
      ? step.result !== false || step.files.length > 0 || request.uploads.some(({ logOf }) => !logOf)
      : step.kind !== 'resource' || step.outputs.length > 0;
  return (result.phase === 'Succeeded' || result.reason === 'OutputUnreadable') && hasOutputs
    ? { ...outputsUnreadable, host: result.host }
    : result;
}

async function followToEnd(pod: StepPod, first: Pod): Promise<StepResult> {
  const { phase, reason, message } = await pod.awaitOutcome(first, pod.calls, (verdict) => {
    if (verdict.state !== 'ended') pod.context.onProgress(verdict.message);
  });
  return { phase, reason, message };
}
