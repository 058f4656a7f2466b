import { textAt, type JsonObject, type Pod } from '@belay/core';
import { deletePod, isLive, stopPod } from '@belay/pods';
import { deleteOwned } from '@belay/runner';
import { nodeIdAnnotation } from '@belay/workflow';
import { artifactGC } from './artifact-gc.ts';
import { expiryOf, isGarbage, podGCTime } from './retention.ts';
import type { EndState, FinishedWorkflow, Stage } from './stage.ts';

/** How often a stage that waits for pods to stop looks again. */
const podStopInterval = 5000;

const timeToLive: Stage = {
  firstDueAt: ({ retention, status }) => expiryOf(retention, status),
  async run({ client, target, object, retention, status, calls, awaitsArchive }, now) {
    const expiry = expiryOf(retention, status);
    if (object.metadata.deletionTimestamp !== undefined) return Infinity;
    if (expiry > now) return expiry;
    if (awaitsArchive) return Infinity;
    // `argo retry` may have restarted the workflow since it was read.
    const preconditions = { resourceVersion: object.metadata.resourceVersion };
    await client.delete(target, { propagationPolicy: 'Background', preconditions }, calls);
    return 'Deleted';
  },
};

const stopPods: Stage = {
  // The engine stops its own pods before it ends a workflow.
  firstDueAt: ({ wasForced }) => (wasForced ? Date.now() : Infinity),
  async run(workflow, now) {
    for (const { target, pod } of await workflow.pods())
      if (isLive(pod) && deletionTimeOf(pod, workflow) > now)
        await stopPod(workflow.client, target, pod, workflow.calls);
    return Infinity;
  },
};

const podGC: Stage = {
  firstDueAt: ({ retention, status }) => podGCTime(retention, status),
  async run(workflow, now) {
    let next = Infinity;
    for (const { target, pod } of await workflow.pods()) {
      const at = deletionTimeOf(pod, workflow);
      if (at <= now) await deletePod(workflow.client, target, pod, workflow.calls);
      else next = Math.min(next, at);
    }
    return next;
  },
};

/** The engine deletes these itself, unless that is refused or the workflow is forced to end. */
const ownedResources: Stage = {
  firstDueAt: (ending) => (resourcesToDelete(ending).length > 0 ? Date.now() : Infinity),
  async run(workflow, now) {
    const { client, object, calls } = workflow;
    const manifests = resourcesToDelete(workflow, object.metadata.name);
    if (manifests.length === 0) return Infinity;
    if ((await workflow.pods()).some(({ pod }) => isLive(pod))) return now + podStopInterval;
    await workflow.assertUnchanged();
    for (const manifest of manifests) await deleteOwned({ client, workflow: object }, manifest, calls);
    return Infinity;
  },
};

/** In order. A stage that throws holds back the later ones, so one that needs the object goes before `timeToLive`. */
const stages: readonly Stage[] = [timeToLive, stopPods, podGC, ownedResources, artifactGC];

export function firstDueAt(ending: Parameters<Stage['firstDueAt']>[0]): number {
  return Math.min(...stages.map((stage) => stage.firstDueAt(ending)));
}

/** Resolves to when the next stage is due. */
export async function runStages(workflow: FinishedWorkflow): Promise<number | 'Deleted'> {
  const now = Date.now();
  let next = Infinity;
  for (const stage of stages) {
    const dueAt = await stage.run(workflow, now);
    if (dueAt === 'Deleted') return dueAt;
    next = Math.min(next, dueAt);
  }
  return next;
}

function deletionTimeOf(pod: Pod, { retention, status }: EndState): number {
  const step = status.nodes?.[pod.metadata.annotations?.[nodeIdAnnotation] ?? ''];
  return isGarbage(retention, pod, step, status.phase) ? podGCTime(retention, status) : Infinity;
}

function resourcesToDelete({ retention, status }: EndState, workflow?: string): JsonObject[] {
  const deletesClaims = status.phase === 'Succeeded' || retention.alwaysDeletesClaims;
  const claims = (deletesClaims ? (status.persistentVolumeClaims ?? []) : []).map((volume) => ({
    apiVersion: 'v1',
    kind: 'PersistentVolumeClaim',
    metadata: { name: textAt(volume, 'persistentVolumeClaim', 'claimName') },
  }));
  const budget = { apiVersion: 'policy/v1', kind: 'PodDisruptionBudget', metadata: { name: workflow } };
  return retention.hasBudget ? [budget, ...claims] : claims;
}
