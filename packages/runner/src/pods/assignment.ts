import { gunzipSync, gzipSync } from 'node:zlib';
import { BelayError, checkShape, isJsonObject, parseJson, stringifyJson, type JsonObject } from '@belay/core';
import * as z from 'zod/mini';
import type { Task } from '../in-process.ts';

const text = z.optional(z.string());
const resourceFields = {
  action: z.string(),
  manifest: text,
  flags: z.optional(z.array(z.string())),
  mergeStrategy: text,
  setOwnerReference: z.optional(z.boolean()),
  successCondition: text,
  failureCondition: text,
  outputs: z.array(z.object({ name: z.string(), jsonPath: text, jqFilter: text, default: text })),
};
const map = z.custom<JsonObject>(isJsonObject);

const assignmentSchema = z.object({
  format: z.literal(1),
  node: z.string(),
  mark: z.string(),
  /** Whether an earlier pod got as far as waiting. */
  acted: z.boolean(),
  workflow: z.object({ name: z.string(), namespace: z.string(), uid: z.string() }),
  /** Labels and owners for the WorkflowTaskResult. */
  metadata: map,
  step: z.union([
    z.object(resourceFields),
    z.object({ undo: z.object(resourceFields), marks: z.array(z.string()) }),
    z.object({ helm: map }),
  ]),
});

/** What the controller tells an executor. */
export type Assignment = Omit<z.infer<typeof assignmentSchema>, 'step'> & Pick<Task, 'step'>;

const variable = 'BELAY_STEP_';
/** Linux takes at most 128 KiB in one variable. */
const pieceLength = 100_000;

/** Base64, because the kubelet would expand `$(NAME)` in anything else. */
export function assignmentEnv(assignment: Assignment): JsonObject[] {
  const encoded = gzipSync(stringifyJson(assignment)).toString('base64');
  return Array.from({ length: Math.ceil(encoded.length / pieceLength) }, (_, index) => ({
    name: `${variable}${index}`,
    value: encoded.slice(index * pieceLength, (index + 1) * pieceLength),
  }));
}

export function readAssignment(env: Readonly<Record<string, string | undefined>>): Assignment {
  let encoded = '';
  for (let index = 0; env[`${variable}${index}`] !== undefined; index++)
    encoded += env[`${variable}${index}`];
  if (encoded === '') {
    throw new BelayError('Usage', `${variable}0 is not set`, {
      remedy: 'This program runs in pods that belay-controller makes.',
    });
  }
  const { value } = checkShape(
    assignmentSchema,
    parseJson(gunzipSync(Buffer.from(encoded, 'base64')).toString()),
  );
  if (value !== undefined) return value;
  throw new BelayError('Usage', 'this executor cannot read its step', {
    remedy: "Use the executor image of the controller's version.",
  });
}
