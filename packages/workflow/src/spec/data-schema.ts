// Parameters and artifacts, as inputs, arguments and outputs.
import * as z from 'zod/mini';
import { artifact } from '../artifacts/schema.ts';
import { fields, keyRef, scalar, text } from './fields.ts';
import { unsupportedFields } from './unsupported-fields.ts';

const empty = z.optional(z.strictObject({}));

const parameterFields = {
  name: z.string(),
  value: z.optional(scalar),
  default: z.optional(scalar),
  enum: z.optional(z.array(scalar)),
  description: z.optional(scalar),
  globalName: text,
};

const source = fields(
  { configMapKeyRef: z.optional(keyRef), supplied: empty, default: z.optional(scalar) },
  unsupportedFields.source,
);
const parameter = z.strictObject({ ...parameterFields, valueFrom: z.optional(source) });

export const parameters = z.strictObject({
  parameters: z.optional(z.array(parameter)),
  artifacts: z.optional(z.array(artifact)),
});

const valueFrom = fields(
  {
    parameter: text,
    expression: text,
    jsonPath: text,
    jqFilter: text,
    path: text,
    supplied: empty,
    default: z.optional(scalar),
  },
  unsupportedFields.valueFrom,
);
const output = z.strictObject({ ...parameterFields, valueFrom: z.optional(valueFrom) });
export const outputs = fields(
  { parameters: z.optional(z.array(output)), artifacts: z.optional(z.array(artifact)) },
  unsupportedFields.outputs,
);

export type Parameter = z.infer<typeof parameter>;
export type Parameters = z.infer<typeof parameters>;
export type Output = z.infer<typeof output>;
