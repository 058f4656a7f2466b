import * as z from 'zod/mini';
import { extend } from '../../check/known-variables.ts';
import { hasTags } from '../../check/tags.ts';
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

  check(template, { http: { successCondition, ...rest } }) {
    const field = template.at('http');
    field.checkTags(rest);
    if (!hasTags(rest.url) && !/^https?:\/\/./i.test(rest.url))
      field.at('url').error('must start with http:// or https://');
    const known = extend(field.known, conditionVariables);
    if (successCondition) field.at('successCondition').knowing(known).checkExpression(successCondition);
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
