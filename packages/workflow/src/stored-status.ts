import {
  checkShape,
  parseDuration,
  withoutNulls,
  type Json,
  type JsonObject,
  type Problem,
} from '@belay/core';
import * as z from 'zod/mini';
import { podGC, ttlStrategy } from './spec/pod-schema.ts';
import type { WorkflowSpec } from './spec/schema.ts';
import type { WorkflowStatus } from './status.ts';

const text = z.optional(z.string());
const ids = z.optional(z.array(z.string()));
const parameters = z.array(
  z.looseObject({ name: z.string(), value: z._default(z.string(), ''), globalName: text }),
);
const outputs = z.optional(
  z.looseObject({ parameters: z.optional(parameters), exitCode: text, result: text }),
);

// Loose, so that what other writers put on a node is written back.
const node = z.looseObject({
  id: z.string(),
  name: z.string(),
  displayName: z._default(z.string(), ''),
  type: z.enum(['Pod', 'Plugin', 'Steps', 'StepGroup', 'DAG', 'Retry', 'Skipped', 'Suspend']),
  phase: z._default(
    z.enum(['Pending', 'Running', 'Succeeded', 'Skipped', 'Failed', 'Error', 'Omitted']),
    'Pending',
  ),
  templateName: text,
  templateScope: z._default(z.string(), ''),
  boundaryID: text,
  nodeFlag: z.optional(z.object({ hooked: z.optional(z.boolean()), retried: z.optional(z.boolean()) })),
  inputs: z.optional(z.looseObject({ parameters: z.optional(parameters) })),
  outputs,
  message: text,
  startedAt: text,
  finishedAt: text,
  progress: text,
  hostNodeName: text,
  children: ids,
  outboundNodes: ids,
});

const status = z.object({
  phase: z.optional(z.enum(['', 'Pending', 'Running', 'Succeeded', 'Failed', 'Error'])),
  message: text,
  startedAt: text,
  finishedAt: text,
  outputs,
  nodes: z.optional(z.record(z.string(), node)),
});

/** The `status` of a stored Workflow, as Belay, Argo's CLI or anyone else left it. Paths start inside it. */
export function readStatus(stored: Json): {
  status: WorkflowStatus | undefined;
  problems: readonly Problem[];
} {
  const { value, problems } = checkShape(status, withoutNulls(stored));
  // Argo's controller says Pending of a workflow that it has not begun.
  const phase = value?.phase === '' || value?.phase === 'Pending' ? undefined : value?.phase;
  return { status: value && { ...value, phase }, problems };
}

/** What a spec says of cleaning up, even if the rest of it is invalid. What cannot be read deletes nothing. */
export function readLifetime(spec: JsonObject): Pick<WorkflowSpec, 'ttlStrategy' | 'podGC'> {
  const read = <T>(schema: z.ZodMiniType<T>, value: Json | undefined): T | undefined =>
    checkShape(schema, withoutNulls(value ?? null)).value;
  const lifetime = {
    ttlStrategy: read(z.object(ttlStrategy.shape), spec.ttlStrategy),
    podGC: read(z.object(podGC.shape), spec.podGC),
  };
  try {
    parseDuration(lifetime.podGC?.deleteDelayDuration || '0');
    return lifetime;
  } catch {
    return { ttlStrategy: lifetime.ttlStrategy };
  }
}
