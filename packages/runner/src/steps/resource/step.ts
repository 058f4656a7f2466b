import {
  isRepeatableStep,
  runResourceStep,
  undoResourceStep,
  type ResourceStepResult,
  type StepOptions,
} from '@belay/resource-step';
import { resultOfError, type StepOf, type StepResult } from '@belay/workflow';
import type { ExecutorContext, StepExecutor } from '../executor.ts';
import { storeAccessOf } from '../secrets.ts';

type ResourceStep = StepOf<'resource'>;

export const resourceExecutor: StepExecutor<ResourceStep> = {
  reachesOtherHosts: ({ manifestFrom }) => manifestFrom !== undefined,
  isRepeatable: isRepeatableStep,
  run: async (step, context) =>
    resultOf(await runResourceStep(await withManifest(step, context), optionsFor(context)), context),
};

export const undoExecutor: StepExecutor<StepOf<'undo'>> = {
  reachesOtherHosts: ({ resource }) => resourceExecutor.reachesOtherHosts(resource),
  isRepeatable: () => true,
  async run({ resource, idempotencyKeys }, context) {
    const step = await withManifest(resource, context);
    return resultOf(await undoResourceStep(step, idempotencyKeys, optionsFor(context)), context);
  },
};

async function withManifest(step: ResourceStep, context: ExecutorContext): Promise<ResourceStep> {
  if (step.manifestFrom === undefined) return step;
  const { readArtifactText } = await import('@belay/artifacts');
  const manifest = await readArtifactText(step.manifestFrom, storeAccessOf(context));
  return { ...step, manifest };
}

function optionsFor(context: ExecutorContext): StepOptions {
  const { workflow, idempotencyKey, onRunning } = context;
  return {
    ...context,
    namespace: workflow.namespace,
    owner: workflow,
    mark: idempotencyKey,
    onActed: onRunning,
  };
}

function resultOf(
  { error, outputs, secrets }: ResourceStepResult,
  { onSecret }: ExecutorContext,
): StepResult {
  for (const value of secrets) onSecret(value);
  // Argo reports whatever goes wrong in a resource step as Failed, and `continueOn` relies on that.
  return { ...(error ? resultOfError(error, 'Failed') : { phase: 'Succeeded' }), outputs };
}
