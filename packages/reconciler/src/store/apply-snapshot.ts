import { annotationOf, labelOf, objectAt, overlay, type JsonObject, type KubeObject } from '@belay/core';
import {
  archivingLabel,
  artifactGCFinalizer,
  awaitingApprovalLabel,
  type WorkflowSnapshot,
} from '@belay/workflow';
import { cleanUpLabel } from '../finalize/retention.ts';

/** The object to write: the stored one with the engine's state. What the engine does not know of is kept. Pure. */
export function withSnapshot(
  object: KubeObject,
  snapshot: WorkflowSnapshot,
  warnings: readonly string[],
): JsonObject {
  const { labels, annotations, status } = snapshot;
  const message = warnings.slice(0, 20).join('; ').slice(0, 4000);
  const specWarning = warnings.length > 0 ? [{ type: 'SpecWarning', status: 'True', message }] : [];
  const conditions = [...specWarning, ...(status.conditions ?? [])];
  return {
    ...object,
    // A workflow that runs again may still have the labels of its earlier ending.
    metadata: overlay(object.metadata, {
      labels: { [awaitingApprovalLabel]: null, ...labels, [cleanUpLabel]: null, [archivingLabel]: null },
      annotations,
    }),
    status: { ...objectAt(object, 'status'), compressedNodes: undefined, ...status, conditions },
  };
}

/** The API server takes no new finalizer on an object that is being deleted. */
export function withArtifactGCFinalizer(object: KubeObject): KubeObject {
  const { finalizers = [], deletionTimestamp } = object.metadata;
  if (deletionTimestamp !== undefined || finalizers.includes(artifactGCFinalizer)) return object;
  return { ...object, metadata: { ...object.metadata, finalizers: [...finalizers, artifactGCFinalizer] } };
}

/** Whether the engine's labels and annotations are all there. A restart needs them to know what this attempt created. */
export function hasMetadataOf(object: KubeObject, { labels, annotations }: WorkflowSnapshot): boolean {
  return (
    Object.entries(labels).every(([key, value]) => labelOf(object, key) === value) &&
    Object.entries(annotations).every(([key, value]) => annotationOf(object, key) === value)
  );
}
