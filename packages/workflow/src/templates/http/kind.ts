import * as z from 'zod/mini';
import { extend } from '../../check/known-variables.ts';
import { checkAllTags, checkExpression, hasTags } from '../../check/tags.ts';
import { count, flag, keyRef, text } from '../../spec/fields.ts';
import { fillKeyRef, fillOptional } from '../../spec/fill.ts';
import type { TemplateKind, TemplateWith } from '../kind.ts';

const stepSchema = z.object({
  kind: z.literal('http'),
  method: z.string(),
  url: z.string(),
  headers: z.array(z.object({ name: z.string(), value: text, secret: z.optional(keyRef) })),
  body: text,
  /** A body in base64. */
  bytes: text,
  timeoutSeconds: count,
  successCondition: text,
  insecureSkipVerify: flag,
  /** Whether anything uses the body of the response. */
  result: z.boolean(),
});

export type HttpStep = z.infer<typeof stepSchema>;

const conditionVariables = [
  ...['statusCode', 'body', 'headers'].map((name) => `response.${name}`),
  ...['method', 'url', 'body', 'headers'].map((name) => `request.${name}`),
];

export const httpKind: TemplateKind<TemplateWith<'http'>, HttpStep> = {
  label: 'HTTP',
  nodeType: 'HTTP',
  hasResult: true,
  outputSources: [],
  stepSchema,

  check(problems, path, { http: { successCondition, ...fields } }, known) {
    const at = [...path, 'http'];
    checkAllTags(problems, at, fields, known);
    if (!hasTags(fields.url) && !/^https?:\/\/./i.test(fields.url))
      problems.error([...at, 'url'], 'must start with http:// or https://');
    if (successCondition)
      checkExpression(
        problems,
        [...at, 'successCondition'],
        successCondition,
        extend(known, conditionVariables),
      );
  },

  stepOf: ({ http }, { fill, resultIsUsed = false }) => ({
    kind: 'http',
    method: fillOptional(http.method, fill) ?? 'GET',
    url: fill(http.url),
    headers: (http.headers ?? []).map(({ name, value, valueFrom }) => ({
      name: fill(name),
      value: fillOptional(value, fill),
      secret: fillKeyRef(valueFrom?.secretKeyRef, fill),
    })),
    body: fillOptional(http.body, fill),
    bytes: fillOptional(http.bodyFrom?.bytes, fill),
    successCondition: fillOptional(http.successCondition, fill),
    timeoutSeconds: http.timeoutSeconds,
    insecureSkipVerify: http.insecureSkipVerify,
    result: resultIsUsed,
  }),
};
