// What to do about a version of the Workflow that the controller did not write. All of this is pure.
import { sameJson, statusOf, type Json, type KubeObject } from '@belay/core';
import type { Amendment } from '@belay/runner';
import { completedLabel, instanceLabel, isFinished } from '@belay/workflow';
import type { NodeStatus, WorkflowSnapshot, WorkflowStatus } from '@belay/workflow';

export function isRunnable({ metadata }: KubeObject, instanceId: string | undefined): boolean {
  const { labels = {}, deletionTimestamp, finalizers = [] } = metadata;
  // In a foreground deletion, the object stays only until its pods are gone.
  const isBeingDeleted = deletionTimestamp !== undefined && finalizers.includes('foregroundDeletion');
  return labels[instanceLabel] === instanceId && labels[completedLabel] !== 'true' && !isBeingDeleted;
}

type Resolution = 'Reload' | 'TakeMetadata' | 'Rebase';

/** `base` is the version that the controller last read or wrote. */
export function resolutionOf(base: KubeObject, latest: KubeObject, instanceId?: string): Resolution {
  if (latest.metadata.uid !== base.metadata.uid || !isRunnable(latest, instanceId)) return 'Reload';
  // There is no status subresource, so the generation counts every change but those to metadata.
  return latest.metadata.generation === base.metadata.generation ? 'TakeMetadata' : 'Rebase';
}

/** Their spec with both statuses merged. Undefined if the controller has to discard its copy and reload. */
export function rebase(base: KubeObject, ours: WorkflowSnapshot, theirs: Amendment): Amendment | undefined {
  const wasStarted = (statusOf(base).phase ?? 'Pending') !== 'Pending';
  const merged = mergeStatus(ours.status, theirs.status, wasStarted);
  if (merged === undefined) return undefined;
  const { metadata, spec } = theirs.workflow;
  // A stored suspension overrides the steps that we chose meanwhile. If the stored status was erased, none is dropped.
  const dropsNewSteps = spec.suspend && (theirs.status.phase !== undefined || !wasStarted);
  const annotations = { ...metadata.annotations, ...ours.annotations };
  return {
    workflow: {
      ...theirs.workflow,
      repository: ours.status.artifactRepositoryRef ?? theirs.workflow.repository,
      metadata: { ...metadata, annotations },
    },
    status: dropsNewSteps ? withoutNewSteps(merged, theirs.status) : merged,
  };
}

/**
 * Our status with their changes to running Suspend nodes, which `argo resume` and `argo node set` edit. Undefined if
 * their status is ahead of ours: they have ended the workflow, reset it for a retry, or run or ended steps themselves.
 */
export function mergeStatus(
  ours: WorkflowStatus,
  theirs: WorkflowStatus,
  wasStarted: boolean,
): WorkflowStatus | undefined {
  const theirNodes = Object.values(theirs.nodes ?? {});
  const isReset = theirs.phase === undefined && wasStarted && theirNodes.length > 0;
  if (isReset || (theirs.phase !== undefined && theirs.phase !== 'Running' && theirs.phase !== 'Pending'))
    return undefined;
  const nodes: Record<string, NodeStatus> = { ...ours.nodes };
  const exported = new Map(ours.outputs?.parameters?.map((parameter) => [parameter.name, parameter]));
  const endedElsewhere: string[] = [];
  for (const their of theirNodes) {
    const our = nodes[their.id];
    if (our !== undefined && isFinished(our)) {
      // If both have finished a node, their result stands, since it was stored first.
      if (isFinished(their) && !sameJson(resultOf(our), resultOf(their))) return undefined;
      continue;
    }
    if (our?.type !== 'Suspend' && (our === undefined || isFinished(their))) return undefined;
    if (our?.type === 'Suspend' && their.phase !== 'Pending') {
      const progress = their.phase === 'Succeeded' ? '1/1' : '0/1';
      nodes[our.id] = { ...their, children: our.children, progress };
      if (isFinished(their)) endedElsewhere.push(our.id);
      for (const { globalName, value } of their.outputs?.parameters ?? [])
        if (globalName && value !== undefined && isFinished(their))
          exported.set(globalName, { name: globalName, value });
    }
  }
  return {
    ...ours,
    nodes,
    endedElsewhere,
    ...(exported.size > 0 && { outputs: { ...ours.outputs, parameters: [...exported.values()] } }),
  };
}

function resultOf({ phase, finishedAt = '', message = '', outputs }: NodeStatus): Json {
  return [phase, finishedAt, message, ...(outputs?.parameters ?? []).map(({ value = '' }) => value)];
}

/** Our status without the steps that we chose to start and could not store, and so have not started. */
function withoutNewSteps(ours: WorkflowStatus, stored: WorkflowStatus): WorkflowStatus {
  const isNew = (id: string): boolean => ours.nodes?.[id]?.phase === 'Pending' && !stored.nodes?.[id];
  const kept = Object.values(ours.nodes ?? {})
    .filter(({ id }) => !isNew(id))
    .map((node) => [node.id, { ...node, children: node.children?.filter((id) => !isNew(id)) }] as const);
  return { ...ours, nodes: Object.fromEntries(kept) };
}
