import { textAt, type JsonObject, type KubeObject, type Pod } from '@belay/core';
import type { CallOptions, KubeClient, Target } from '@belay/kube';
import { deletePod, isLive, stopPod } from '@belay/pods';
import { deleteOwned } from '@belay/runner';
import { nodeIdAnnotation, type WorkflowStatus } from '@belay/workflow';
import type { OwnedPod } from '../owned-pods.ts';
import { expiryOf, isGarbage, podGCTime, type Retention } from './retention.ts';

type EndState = { readonly retention: Retention; readonly status: WorkflowStatus };

interface FinishedWorkflow extends EndState {
  readonly client: KubeClient;
  readonly calls: CallOptions;
  readonly target: Target;
  readonly object: KubeObject;
  /** Rejects if the Workflow has changed since it was read, as by `argo retry`. */
  readonly assertUnchanged: () => Promise<void>;
  /** Lists them once, on first use. */
  readonly pods: () => Promise<readonly OwnedPod[]>;
}

/** Something that follows a stored ending. Times are in milliseconds, and Infinity is never. */
interface Stage {
  /** Pure. The earliest of these is stored with the ending. */
  firstDueAt(ending: EndState & { readonly wasForced: boolean }): number;
  /** Does what is due, and resolves to when more is. It runs whenever any stage is due, so it must be safe to repeat. */
  run(workflow: FinishedWorkflow, now: number): Promise<number | 'Deleted'>;
}

/** How often a stage that waits for pods to stop looks again. */
const podStopInterval = 5000;

const timeToLive: Stage = {
  firstDueAt: ({ retention, status }) => expiryOf(retention, status),
  async run({ client, target, object, retention, status, calls }, now) {
    const expiry = expiryOf(retention, status);
    if (expiry > now) return expiry;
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
const stages: readonly Stage[] = [timeToLive, stopPods, podGC, ownedResources];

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
  return isGarbage(retention, pod, step?.phase, status.phase) ? podGCTime(retention, status) : Infinity;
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
