import { createHash } from 'node:crypto';
import { gunzipSync, gzipSync } from 'node:zlib';
import { BelayError, checkShape, isJsonObject, parseJson, stringifyJson, type JsonObject } from '@belay/core';
import { artifactSchema, builtInStepSchema, type KeyRef } from '@belay/workflow';
import * as z from 'zod/mini';

const map = z.custom<JsonObject>(isJsonObject);

const assignmentSchema = z.object({
  format: z.literal(2),
  node: z.string(),
  idempotencyKey: z.string(),
  /** Whether an earlier pod got as far as waiting. */
  acted: z.boolean(),
  workflow: z.object({ name: z.string(), namespace: z.string(), uid: z.string() }),
  /** Labels and owners for the WorkflowTaskResult. */
  metadata: map,
  step: builtInStepSchema,
});

const stagingSchema = z.object({
  format: z.literal(1),
  deliveries: z.array(z.object({ artifact: artifactSchema, to: z.string() })),
});

/** What the controller tells an executor. */
export type Assignment = z.infer<typeof assignmentSchema>;
/** An input artifact, and where an init container is to put it. */
export type Delivery = z.infer<typeof stagingSchema>['deliveries'][number];

type Environment = Readonly<Record<string, string | undefined>>;

const variable = 'BELAY_STEP_';
/** Linux takes at most 128 KiB in one variable. */
const pieceLength = 100_000;

export function assignmentEnv(assignment: Assignment): JsonObject[] {
  return envOf(assignment);
}

export function readAssignment(env: Environment): Assignment {
  return read(assignmentSchema, env);
}

export function stagingEnv(deliveries: readonly Delivery[]): JsonObject[] {
  return envOf({ format: 1, deliveries });
}

export function readStaging(env: Environment): Delivery[] {
  return read(stagingSchema, env).deliveries;
}

/** The kubelet puts the Secret's value there, so an init container needs no rights. */
export function secretVariable({ name, key }: KeyRef): string {
  return `BELAY_SECRET_${createHash('sha256').update(`${name}/${key}`).digest('hex').slice(0, 16)}`;
}

/** Base64, because the kubelet would expand `$(NAME)` in anything else. */
function envOf(order: object): JsonObject[] {
  const encoded = gzipSync(stringifyJson(order)).toString('base64');
  return Array.from({ length: Math.ceil(encoded.length / pieceLength) }, (_, index) => ({
    name: `${variable}${index}`,
    value: encoded.slice(index * pieceLength, (index + 1) * pieceLength),
  }));
}

function read<T>(schema: z.ZodMiniType<T>, env: Environment): T {
  let encoded = '';
  for (let index = 0; env[`${variable}${index}`] !== undefined; index++)
    encoded += env[`${variable}${index}`];
  if (encoded === '') {
    throw new BelayError('Usage', `${variable}0 is not set`, {
      remedy: 'This program runs in pods that belay-controller makes.',
    });
  }
  const { value } = checkShape(schema, parseJson(gunzipSync(Buffer.from(encoded, 'base64')).toString()));
  if (value !== undefined) return value;
  throw new BelayError('Usage', 'this executor cannot read its step', {
    remedy: "Use the executor image of the controller's version.",
  });
}
