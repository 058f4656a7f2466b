import { asPod, BelayError, sleep } from '@belay/core';
import { createdBy, hasStatus, type KubeClient } from '@belay/kube';
import { deletePod, hasLiveSidecars, stopPod, taskResultOf, type PodOfStep } from '@belay/pods';
import { completedLabel, type NodeStatus, type Workflow } from '@belay/workflow';
import type { Dependencies } from '../dependencies.ts';
import { isGarbage, podDeleteDelay } from './retention.ts';

type FinishedStep = { readonly workflow: Workflow; readonly node: NodeStatus; readonly pod: PodOfStep };

/** Runs in the background once a step's result is stored, so that its pod is no longer the only record of it. */
export function finalizeStepPod(
  { client, log }: Dependencies,
  step: FinishedStep,
  signal: AbortSignal,
): void {
  const { namespace, name: workflow } = step.workflow.metadata;
  cleanUp(client, step, signal).catch((error: unknown) => {
    const fields = { namespace, workflow, pod: step.pod.name, cause: BelayError.from(error).reason };
    if (!signal.aborted) log.warn(fields, 'cannot tidy up a pod');
  });
}

async function cleanUp(client: KubeClient, step: FinishedStep, signal: AbortSignal): Promise<void> {
  const { workflow, node, pod } = step;
  const { namespace } = workflow.metadata;
  const calls = { signal };
  if (pod.executor) {
    await client.delete(await taskResultOf(client, namespace, node.id), {}, calls).catch((error: unknown) => {
      // Argo's Role does not allow this. The WorkflowTaskResult then goes with its Workflow.
      if (!hasStatus(error, 403)) throw error;
    });
  }
  const resource = await client.discovery.resolveKind('v1', 'Pod', calls);
  const target = { resource, namespace, name: pod.name };
  const found = await client.find(target, calls);
  // `argo retry` gives the name to a new pod.
  if (found?.metadata.annotations?.[createdBy] !== pod.idempotencyKey) return;
  const completed = { metadata: { uid: found.metadata.uid, labels: { [completedLabel]: 'true' } } };
  await client.patch(target, 'merge', completed, { signal, metadataOnly: true }).catch((error: unknown) => {
    if (!hasStatus(error, 404, 409, 422)) throw error;
  });
  // Its sidecars are still running if its deadline was refused.
  const state = asPod(found);
  if (!pod.executor && hasLiveSidecars(state) && Number(state.spec?.activeDeadlineSeconds) !== 1)
    await stopPod(client, target, state, calls);
  if (!isGarbage(workflow.spec, found, node, 'Running')) return;
  await sleep(podDeleteDelay(workflow.spec), signal);
  await deletePod(client, target, found, calls);
}
