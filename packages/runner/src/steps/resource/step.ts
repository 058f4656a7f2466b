import {
  isRepeatableStep,
  runResourceStep,
  undoResourceStep,
  type ResourceStepResult,
  type StepOptions,
} from '@belay/resource-step';
import { resultOfError, type StepOf, type StepResult } from '@belay/workflow';
import type { ExecutorContext, StepExecutor } from '../executor.ts';
import { otherCluster } from '../other-cluster.ts';
import { storeAccessOf } from '../secrets.ts';

type ResourceStep = StepOf<'resource'>;

export const resourceExecutor: StepExecutor<ResourceStep> = {
  reachesOtherHosts: ({ manifestFrom }) => manifestFrom !== undefined,
  isRepeatable: isRepeatableStep,
  run: async (step, context) =>
    resultOf(
      await runResourceStep(await withManifest(step, context), await optionsFor(step.cluster, context)),
      context,
    ),
};

export const undoExecutor: StepExecutor<StepOf<'undo'>> = {
  reachesOtherHosts: ({ resource }) => resourceExecutor.reachesOtherHosts(resource),
  isRepeatable: () => true,
  async run({ cluster, resource, idempotencyKeys }, context) {
    const step = await withManifest(resource, context);
    return resultOf(
      await undoResourceStep(step, idempotencyKeys, await optionsFor(cluster, context)),
      context,
    );
  },
};

async function withManifest(step: ResourceStep, context: ExecutorContext): Promise<ResourceStep> {
  if (step.manifestFrom === undefined) return step;
  const { readArtifactText } = await import('@belay/artifacts');
  const manifest = await readArtifactText(step.manifestFrom, storeAccessOf(context));
  return { ...step, manifest };
}

async function optionsFor(cluster: string | undefined, context: ExecutorContext): Promise<StepOptions> {
  const { workflow, idempotencyKey, onRunning } = context;
  const options = {
    ...context,
    namespace: workflow.namespace,
    owner: workflow,
    mark: idempotencyKey,
    onActed: onRunning,
  };
  if (cluster === undefined) return options;
  const { client } = await otherCluster(cluster, context);
  // There, an owner reference to the workflow would get the object collected.
  const owner = { ...workflow, stored: false };
  return { ...options, client, namespace: client.namespace, owner, connect: undefined };
}

function resultOf(
  { error, outputs, secrets }: ResourceStepResult,
  { onSecret }: ExecutorContext,
): StepResult {
  for (const value of secrets) onSecret(value);
  // Argo reports whatever goes wrong in a resource step as Failed, and `continueOn` relies on that.
  return { ...(error ? resultOfError(error, 'Failed') : { phase: 'Succeeded' }), outputs };
}
