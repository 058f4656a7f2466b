import { asPod, listAt, objectAt, sleep, textAt, type JsonObject } from '@belay/core';
import { createdBy, hasStatus, uidOf, versionOf, type CallOptions, type Target } from '@belay/kube';
import { deletePod, isLive, stopPod, taskResultOf, type PodOfStep } from '@belay/pods';
import {
  completedLabel,
  maxLabelLength,
  nodeIdAnnotation,
  readRetention,
  readStoredStatus,
  workflowLabel,
  type NodeStatus,
  type Workflow,
} from '@belay/workflow';
import { cleanUpLabel, expiryOf, isGarbage, labelFor, podDelay } from './clean-up-rules.ts';
import type { Context } from './context.ts';

interface EndedStep {
  readonly workflow: Workflow;
  readonly node: NodeStatus;
  readonly pod: PodOfStep;
}

/** For a step whose result is stored, so that its pod and report are no longer the only record of it. */
export async function tidyStep(
  { client }: Context,
  { workflow, node, pod }: EndedStep,
  calls: CallOptions,
): Promise<void> {
  const { spec, metadata } = workflow;
  const { namespace } = metadata;
  if (pod.executor) await client.delete(await taskResultOf(client, namespace, node.id), {}, calls);
  const target = {
    resource: await client.discovery.resolveKind('v1', 'Pod', calls),
    namespace,
    name: pod.name,
  };
  const found = await client.find(target, calls);
  // `argo retry` gives the name to a new pod.
  if (found === undefined || textAt(found, 'metadata', 'annotations', createdBy) !== pod.idempotencyKey)
    return;
  const done = { metadata: { uid: uidOf(found), labels: { [completedLabel]: 'true' } } };
  await client.patch(target, 'merge', done, { ...calls, metadataOnly: true }).catch((error: unknown) => {
    if (!hasStatus(error, 404, 409, 422)) throw error;
  });
  if (!isGarbage(spec, found, node.phase, 'Running')) return;
  await sleep(podDelay(spec), calls.signal);
  await deletePod(client, target, found, calls);
}

/** Does what is due for a finished Workflow, and notes on it when the next thing is. Safe to repeat. */
export async function cleanUp(context: Context, target: Target, calls: CallOptions): Promise<void> {
  const { client } = context;
  const object = await client.find(target, calls);
  if (object === undefined || textAt(object, 'metadata', 'labels', completedLabel) !== 'true') return;
  const spec = readRetention(
    objectAt(object, 'status', 'storedWorkflowTemplateSpec') ?? objectAt(object, 'spec') ?? {},
  );
  const { status = {} } = await readStoredStatus(object);
  const expiry = expiryOf(spec, status);
  // `argo retry` may have brought it back to life since it was read.
  const resourceVersion = versionOf(object);
  if (expiry <= Date.now()) {
    await client.delete(
      target,
      { propagationPolicy: 'Background', preconditions: { resourceVersion } },
      calls,
    );
    return;
  }

  const pods = {
    resource: await client.discovery.resolveKind('v1', 'Pod', calls),
    namespace: target.namespace,
  };
  // A name that is too long for a label is invalid, and so never had a pod.
  const labelSelector = `${workflowLabel}=${target.name}`;
  const { items } =
    target.name.length > maxLabelLength
      ? { items: [] }
      : await client.list(pods, { ...calls, labelSelector });
  // After a retry, the list may hold the new attempt's pods.
  if (items.length > 0 && versionOf(await client.find(target, calls)) !== resourceVersion) return;
  const podsAt = Date.parse(status.finishedAt ?? '') + podDelay(spec);
  let next = expiry;
  for (const pod of items.filter((item) => isOwnedBy(item, uidOf(object))).map(asPod)) {
    const podTarget = { ...pods, name: textAt(pod, 'metadata', 'name') ?? '' };
    const step = status.nodes?.[textAt(pod, 'metadata', 'annotations', nodeIdAnnotation) ?? ''];
    const garbage = isGarbage(spec, pod, step?.phase, status.phase);
    if (garbage && podsAt <= Date.now()) await deletePod(client, podTarget, pod, calls);
    else if (isLive(pod)) await stopPod(client, podTarget, pod, calls);
    if (garbage && podsAt > Date.now()) next = Math.min(next, podsAt);
  }
  const labels = { [cleanUpLabel]: labelFor(next) ?? null };
  await client.patch(
    target,
    'merge',
    { metadata: { resourceVersion, labels } },
    { ...calls, metadataOnly: true },
  );
}

function isOwnedBy(pod: JsonObject, uid: string | undefined): boolean {
  return listAt(pod, 'metadata', 'ownerReferences').some((owner) => textAt(owner, 'uid') === uid);
}
