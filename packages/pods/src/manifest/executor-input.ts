// How `belay-executor` is told what to do: in environment variables, which the controller encodes and it decodes.
import { gunzipSync, gzipSync } from 'node:zlib';
import { BelayError, checkShape, isJsonObject, parseJson, stringifyJson, type JsonObject } from '@belay/core';
import { artifactSchema as artifact, builtInStepSchema } from '@belay/workflow';
import * as z from 'zod/mini';

const restartRule = z.object({ codes: z.array(z.number()), isExcept: z.boolean() });

/** The task of each of the executor's commands. */
const schemas = {
  /** Runs a built-in step. */
  execute: z.object({
    /** A step in another cluster has 4, so that an executor which would run it in its own refuses it. */
    format: z.literal([3, 4]),
    node: z.string(),
    idempotencyKey: z.string(),
    /** Whether an earlier pod finished the step's action, so that only its wait is left. */
    acted: z.boolean(),
    workflow: z.object({ name: z.string(), namespace: z.string(), uid: z.string() }),
    /** Labels and owners for the WorkflowTaskResult. */
    metadata: z.custom<JsonObject>(isJsonObject),
    step: builtInStepSchema,
    /** Where its log is to be archived. */
    log: z.optional(artifact),
  }),
  /** Writes input artifacts, each at its `to`. With `keepsModes`, the step will own the files. */
  stage: z.object({
    format: z.literal(2),
    inputs: z.array(z.object({ artifact, to: z.string(), keepsModes: z.optional(z.boolean()) })),
    unpackRatio: z.optional(z.number()),
    /** Whether the pod's commands are wrapped, and so need busybox. */
    copiesBusybox: z.boolean(),
  }),
  /** Has the wrappers run their commands, and collects what those leave. */
  wait: z.object({
    format: z.literal(1),
    owner: z.string(),
    isRepeated: z.boolean(),
    containers: z.array(
      z.object({ name: z.string(), dependencies: z.array(z.string()), restartsOn: z.array(restartRule) }),
    ),
    tries: z.number(),
    pause: z.number(),
    result: z.union([z.boolean(), z.literal('tail')]),
    /** The paths of output parameters. */
    files: z.array(z.string()),
    uploads: z.array(z.object({ artifact, logOf: z.optional(z.string()) })),
    reportsProgress: z.boolean(),
  }),
  /** Deletes what a workflow has stored. */
  delete: z.object({ format: z.literal(1), owner: z.string(), artifacts: z.array(artifact) }),
};

export type ExecutorCommand = keyof typeof schemas;
export type TaskOf<Command extends ExecutorCommand> = z.infer<(typeof schemas)[Command]>;

const tasks: { readonly [Command in ExecutorCommand]: z.ZodMiniType<TaskOf<Command>> } = schemas;

const prefix = 'BELAY_STEP_';
/** Linux allows at most 128 KiB in one variable. */
const chunkLength = 100_000;

/** The fields that make a container of the executor image carry out a task. */
export function taskFields<Command extends ExecutorCommand>(
  command: Command,
  task: TaskOf<Command>,
): { args: string[]; env: JsonObject[] } {
  return { args: [command], env: [{ name: 'HOME', value: '/tmp' }, ...encode(task)] };
}

export function readTask<Command extends ExecutorCommand>(
  command: Command,
  env: NodeJS.ProcessEnv,
): TaskOf<Command> {
  return decode<TaskOf<Command>>(tasks[command], env);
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
