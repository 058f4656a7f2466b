import { isJsonObject, type JsonObject } from '@belay/core';
import * as z from 'zod/mini';

export const text = z.optional(z.string());
export const flag = z.optional(z.boolean());
export const texts = z.optional(z.array(z.string()));

/** In a query, everything is text. */
export const queryFlag = z.optional(z.stringbool());
export const queryCount = z.optional(
  z.pipe(z.string().check(z.regex(/^\d{1,9}$/, 'must be a whole number')), z.transform(Number)),
);
export const queryTime = z.optional(z.pipe(z.iso.datetime({ offset: true }), z.transform(Date.parse)));

function document(description: string): z.ZodMiniType<JsonObject> {
  return z
    .custom<JsonObject>(isJsonObject, 'must be an object')
    .register(z.globalRegistry, { type: 'object', description });
}

export const workflow = document('A Workflow');
export const anObject = document('A Kubernetes object');

export function listOf(item: z.ZodMiniType): z.ZodMiniType {
  return z.object({
    metadata: z.object({ resourceVersion: text, continue: text, remainingItemCount: z.optional(z.int()) }),
    items: z.array(item),
  });
}

export const selectors = { 'listOptions.labelSelector': text, 'listOptions.fieldSelector': text };
export const paging = { 'listOptions.limit': queryCount, 'listOptions.continue': text };
