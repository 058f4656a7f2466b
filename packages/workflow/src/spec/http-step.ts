import * as z from 'zod/mini';
import { count, flag, keyRef, text } from './fields.ts';
import type { Fill } from './fill.ts';
import type { Template } from './schema.ts';

export const httpStepSchema = z.object({
  http: z.object({
    method: z.string(),
    url: z.string(),
    headers: z.array(z.object({ name: z.string(), value: text, secret: z.optional(keyRef) })),
    body: text,
    /** In base64. */
    bytes: text,
    timeoutSeconds: count,
    successCondition: text,
    insecureSkipVerify: flag,
    /** Whether anything uses the body of the response. */
    result: z.boolean(),
  }),
});

/** What an `http` template asks for. */
export type HttpStep = z.infer<typeof httpStepSchema>;
export type KeyRef = z.infer<typeof keyRef>;

export function fillKeyRef(reference: KeyRef | undefined, fill: Fill): KeyRef | undefined {
  return reference && { ...reference, name: fill(reference.name), key: fill(reference.key) };
}

export function httpStepOf({ http }: Template, fill: Fill, result: boolean): HttpStep | undefined {
  if (http === undefined) return undefined;
  const {
    method,
    url,
    headers = [],
    body,
    bodyFrom,
    successCondition,
    timeoutSeconds,
    insecureSkipVerify,
  } = http;
  const optional = (field: string | undefined): string | undefined => (field ? fill(field) : undefined);
  return {
    http: {
      method: optional(method) ?? 'GET',
      url: fill(url),
      headers: headers.map(({ name, value, valueFrom }) => ({
        name: fill(name),
        value: optional(value),
        secret: fillKeyRef(valueFrom?.secretKeyRef, fill),
      })),
      body: optional(body),
      bytes: optional(bodyFrom?.bytes),
      successCondition: optional(successCondition),
      timeoutSeconds,
      insecureSkipVerify,
      result,
    },
  };
}
