import {
  checkShape,
  parseDuration,
  withoutNulls,
  type Json,
  type JsonObject,
  type Problem,
} from '@belay/core';
import * as z from 'zod/mini';
import { artifact, repositoryStatus, workflowArtifactGC } from '../artifacts/schema.ts';
import { flag, map, text, texts, withoutNullFields } from '../spec/fields.ts';
import { podGC, ttlStrategy } from '../spec/pod-schema.ts';
import { templateSchema, type WorkflowSpec } from '../spec/schema.ts';
import { nodeTypes, type WorkflowStatus } from './types.ts';

const inputs = z.looseObject({
  parameters: z.optional(z.array(z.looseObject({ name: z.string(), value: z._default(z.string(), '') }))),
  artifacts: z.optional(z.array(artifact)),
});
const valueFrom = z.object({ supplied: z.optional(map), default: text });
const output = z.looseObject({
  name: z.string(),
  value: text,
  valueFrom: z.optional(valueFrom),
  globalName: text,
});
export const outputs = z.optional(
  z.looseObject({
    parameters: z.optional(z.array(output)),
    artifacts: z.optional(z.array(artifact)),
    exitCode: text,
    result: text,
  }),
);
const lockLists = <T>(
  entry: z.ZodMiniType<T>,
): z.ZodMiniOptional<z.ZodMiniType<{ holding?: T[] | undefined }>> =>
  z.optional(z.object({ holding: z.optional(z.array(entry)) }));

// Loose, so that what other writers put on a node is written back.
const node = z.looseObject({
  id: z.string(),
  name: z.string(),
  displayName: z._default(z.string(), ''),
  type: z.enum(nodeTypes),
  phase: z._default(
    z.enum(['Pending', 'Running', 'Succeeded', 'Skipped', 'Failed', 'Error', 'Omitted']),
    'Pending',
  ),
  templateName: text,
  templateRef: z.optional(z.object({ name: z.string(), template: z.string(), clusterScope: flag })),
  templateScope: z._default(z.string(), ''),
  boundaryID: text,
  nodeFlag: z.optional(z.object({ hooked: z.optional(z.boolean()), retried: z.optional(z.boolean()) })),
  inputs: z.optional(inputs),
  outputs,
  message: text,
  startedAt: text,
  finishedAt: text,
  progress: text,
  hostNodeName: text,
  podIP: text,
  daemoned: flag,
  synchronizationStatus: z.optional(z.object({ waiting: text })),
  memoizationStatus: z.optional(
    z.object({ hit: z._default(z.boolean(), false), key: z.string(), cacheName: z.string() }),
  ),
  resourcesDuration: z.optional(z.record(z.string(), z.number())),
  estimatedDuration: z.optional(z.number()),
  failedPodRestarts: z.optional(z.int()),
  children: texts,
  outboundNodes: texts,
});

const status = z.object({
  phase: z.optional(z.enum(['', 'Pending', 'Running', 'Succeeded', 'Failed', 'Error'])),
  message: text,
  startedAt: text,
  finishedAt: text,
  outputs,
  synchronization: z.optional(
    z.object({
      mutex: lockLists(z.object({ mutex: z.string(), holder: text })),
      semaphore: lockLists(z.object({ semaphore: z.string(), holders: texts })),
    }),
  ),
  persistentVolumeClaims: z.optional(z.array(map)),
  // Argo may have stored one that Belay cannot use.
  artifactRepositoryRef: z.catch(z.optional(repositoryStatus), undefined),
  storedTemplates: z.optional(z.record(z.string(), templateSchema)),
  storedWorkflowTemplateSpec: z.optional(map),
  nodes: z.optional(z.record(z.string(), node)),
});

/** The `status` of a stored Workflow, as Belay, Argo's CLI or anyone else left it. Paths start inside it. */
export function readStatus(stored: Json): {
  status: WorkflowStatus | undefined;
  problems: readonly Problem[];
} {
  const { value, problems } = checkShape(status, withoutNullFields(stored));
  const phase = value?.phase || undefined;
  return { status: value && { ...value, phase }, problems };
}

/** A spec's settings for what is deleted after its end, even if the rest of it is invalid. One that is invalid itself deletes nothing. */
export function readRetention(spec: JsonObject): Pick<WorkflowSpec, 'ttlStrategy' | 'podGC' | 'artifactGC'> {
  const read = <T>(schema: z.ZodMiniType<T>, value: Json | undefined): T | undefined =>
    checkShape(schema, withoutNulls(value ?? null)).value;
  const retention = {
    ttlStrategy: read(z.object(ttlStrategy.shape), spec.ttlStrategy),
    podGC: read(z.object(podGC.shape), spec.podGC),
    artifactGC: read(workflowArtifactGC, spec.artifactGC),
  };
  try {
    parseDuration(retention.podGC?.deleteDelayDuration || '0');
    return retention;
  } catch {
    return { ...retention, podGC: undefined };
  }
}
