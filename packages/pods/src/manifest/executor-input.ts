// How `belay-executor` is told what to do: in environment variables, which the controller encodes and it decodes.
import { createHash } from 'node:crypto';
import { gunzipSync, gzipSync } from 'node:zlib';
import { BelayError, checkShape, isJsonObject, parseJson, stringifyJson, type JsonObject } from '@belay/core';
import { artifactSchema, builtInStepSchema, type KeyRef } from '@belay/workflow';
import * as z from 'zod/mini';

const taskSchema = z.object({
  format: z.literal(2),
  node: z.string(),
  idempotencyKey: z.string(),
  /** Whether an earlier pod finished the step's action, so that only its wait is left. */
  acted: z.boolean(),
  workflow: z.object({ name: z.string(), namespace: z.string(), uid: z.string() }),
  /** Labels and owners for the WorkflowTaskResult. */
  metadata: z.custom<JsonObject>(isJsonObject),
  step: builtInStepSchema,
});

const stagedArtifactSchema = z.object({ artifact: artifactSchema, to: z.string() });
const stagingSchema = z.object({ format: z.literal(1), deliveries: z.array(stagedArtifactSchema) });

/** The step that an executor pod is to run. */
export type ExecutorTask = z.infer<typeof taskSchema>;
/** An input artifact, and the path at which the init container is to write it. */
export type StagedArtifact = z.infer<typeof stagedArtifactSchema>;

const prefix = 'BELAY_STEP_';
/** Linux allows at most 128 KiB in one variable. */
const chunkLength = 100_000;

export const executorTaskEnv = (task: ExecutorTask): JsonObject[] => encode(task);
export const readExecutorTask = (env: NodeJS.ProcessEnv): ExecutorTask => decode(taskSchema, env);

export const stagingEnv = (staged: StagedArtifact[]): JsonObject[] =>
  encode({ format: 1, deliveries: staged });
export const readStagedArtifacts = (env: NodeJS.ProcessEnv): StagedArtifact[] =>
  decode(stagingSchema, env).deliveries;

/** The variable that the kubelet fills from a Secret's key, so that the init container needs no rights. */
export function secretVariable({ name, key }: KeyRef): string {
  return `BELAY_SECRET_${createHash('sha256').update(`${name}/${key}`).digest('hex').slice(0, 16)}`;
}

/** In base64, because the kubelet would expand `$(NAME)` in plain text. */
function encode(input: object): JsonObject[] {
  const encoded = gzipSync(stringifyJson(input)).toString('base64');
  return Array.from({ length: Math.ceil(encoded.length / chunkLength) }, (_, index) => ({
    name: `${prefix}${index}`,
    value: encoded.slice(index * chunkLength, (index + 1) * chunkLength),
  }));
}

function decode<T>(schema: z.ZodMiniType<T>, env: NodeJS.ProcessEnv): T {
  let encoded = '';
  for (let index = 0; env[`${prefix}${index}`] !== undefined; index++) encoded += env[`${prefix}${index}`];
  if (encoded === '') {
    throw new BelayError('Usage', `${prefix}0 is not set`, {
      remedy: 'This program runs in pods that belay-controller makes.',
    });
  }
  const { value } = checkShape(schema, parseJson(gunzipSync(Buffer.from(encoded, 'base64')).toString()));
  if (value !== undefined) return value;
  throw new BelayError('Usage', 'this executor cannot read its step', {
    remedy: "Use the executor image of the controller's version.",
  });
}
