import {
  checkShape,
  entriesOf,
  formatPath,
  isJsonObject,
  messageOf,
  objectAt,
  parseJson,
  withoutNulls,
  type Json,
  type JsonObject,
} from '@belay/core';
import type { KubeClient } from '@belay/kube';
import * as z from 'zod/mini';
import type { Caller } from './caller.ts';
import { Refusal } from './refusals.ts';
import type { EventStream } from './stream.ts';

/** Which workflows a server is about. */
export interface Scope {
  /** Only workflows with this instance id are served. Without one, only those that have none. */
  readonly instanceId?: string | undefined;
  /** The namespace that the page opens with. */
  readonly namespace?: string | undefined;
  /** The controller's, for checking a workflow as it will. */
  readonly defaultSpec?: JsonObject | undefined;
}

/** What is the same for every caller. */
export interface Site extends Scope {
  readonly version: string;
}

export interface Context {
  readonly site: Site;
  readonly caller: Caller;
  readonly client: KubeClient;
  /** From the path. Undefined means all. */
  readonly namespace: string | undefined;
  /** From the path. */
  readonly name: string;
  /** Aborts when the client has gone, or the API server has taken too long. */
  readonly signal: AbortSignal;
}

interface Description<Input> {
  readonly method: 'GET' | 'POST' | 'PUT' | 'DELETE';
  /** As OpenAPI writes it. */
  readonly path: string;
  readonly operationId: string;
  readonly summary: string;
  /** The body of a POST or PUT; otherwise the query, with the rest of the path. */
  readonly input: z.ZodMiniType<Input>;
  /** The answer, or each event of a stream. */
  readonly output: z.ZodMiniType;
}

export type Route = Description<unknown> &
  (
    | { readonly answer: (context: Context, input: Json) => Promise<unknown> }
    | { readonly stream: (context: Context, input: Json, events: EventStream) => Promise<void> }
  );

export function route<Input>(
  description: Description<Input>,
  answer: (context: Context, input: Input) => Promise<unknown>,
): Route {
  return { ...description, answer: (context, input) => answer(context, checked(description.input, input)) };
}

export function streamRoute<Input>(
  description: Description<Input>,
  stream: (context: Context, input: Input, events: EventStream) => Promise<void>,
): Route {
  return {
    ...description,
    stream: (context, input, events) => stream(context, checked(description.input, input), events),
  };
}

export function hasBody({ method }: Pick<Route, 'method'>): boolean {
  return method === 'POST' || method === 'PUT';
}

export function jsonOf(text: string | undefined): Json {
  try {
    return text ? parseJson(text) : {};
  } catch (error) {
    throw new Refusal(400, `the body is not JSON: ${messageOf(error)}`);
  }
}

export const nothing = z.object({});

const documentKeys = new Set(['workflow', 'template', 'cronWorkflow']);

/** Go's clients write null for what is unset. A null within a document may mean something, and stays. */
export function checked<T>(schema: z.ZodMiniType<T>, input: Json): T {
  const documents = entriesOf(objectAt(input) ?? {}).filter(([key, value]) => value && documentKeys.has(key));
  const { value, problems } = checkShape(
    schema,
    isJsonObject(input) ? { ...objectAt(withoutNulls(input)), ...Object.fromEntries(documents) } : input,
  );
  if (value !== undefined) return value;
  throw new Refusal(
    400,
    problems.map(({ path, message }) => `${formatPath(path) || 'the body'}: ${message}`).join('; '),
  );
}
