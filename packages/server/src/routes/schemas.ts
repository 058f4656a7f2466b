import { isJsonObject, type JsonObject } from '@belay/core';
import type { FastifyPluginAsyncZod } from 'fastify-type-provider-zod';
import * as z from 'zod/mini';

/** A Fastify instance whose handlers take their types from zod schemas. */
export type Routes = Parameters<FastifyPluginAsyncZod>[0];

export const empty = z.object({});
export const text = z.optional(z.string());
export const flag = z.optional(z.boolean());
export const texts = z.optional(z.array(z.string()));

/** The body of an action. Given a `uid`, it is done only to the object that has it. Argo's clients send none. */
export const precondition = z.object({ uid: text });

/** Every value in a query string arrives as text. */
export const queryFlag = z.optional(z.stringbool());
export const queryCount = z.optional(
  z.pipe(z.string().check(z.regex(/^\d{1,9}$/, 'must be a whole number')), z.transform(Number)),
);
export const queryTime = z.optional(z.pipe(z.iso.datetime({ offset: true }), z.transform(Date.parse)));

function anyObject(description: string): z.ZodMiniType<JsonObject> {
  return z
    .custom<JsonObject>(isJsonObject, 'must be an object')
    .register(z.globalRegistry, { type: 'object', description });
}

export const workflow = anyObject('A Workflow');
export const kubernetesObject = anyObject('A Kubernetes object');

export function listOf(item: z.ZodMiniType): z.ZodMiniType {
  return z.object({
    metadata: z.object({ resourceVersion: text, continue: text, remainingItemCount: z.optional(z.int()) }),
    items: z.array(item),
  });
}

export const selectors = { 'listOptions.labelSelector': text, 'listOptions.fieldSelector': text };
export const listOptions = { ...selectors, 'listOptions.limit': queryCount, 'listOptions.continue': text };
export const nameFilter = z.optional(z.enum(['', 'Exact', 'Contains', 'Prefix', 'NotEquals']));
export const createOptions = z.optional(z.object({ dryRun: texts }));

const errorBody = z.object({ code: z.int(), message: z.string() });

function response(description: string, schema: z.ZodMiniType, mediaType = 'application/json'): object {
  return { description, content: { [mediaType]: { schema } } };
}

export const downloadResponses = {
  200: response('The object as it is stored', z.string(), 'application/octet-stream'),
  default: response("A failure, with gRPC's code for it", errorBody),
};

/** A route's responses, for the OpenAPI document. They are not validated. */
export function responses(body: z.ZodMiniType): object {
  return { 200: response('Done', body), default: response("A failure, with gRPC's code for it", errorBody) };
}

export function streamResponses(result: z.ZodMiniType): object {
  return {
    ...responses(result),
    200: response('A stream of these', z.object({ result }), 'text/event-stream'),
  };
}
