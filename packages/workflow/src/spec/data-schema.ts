// Parameters and artifacts, as inputs, arguments and outputs.
import * as z from 'zod/mini';
import { fields, flag, keyRef, scalar, text } from './fields.ts';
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

const auth = fields(
  {
    basicAuth: z.optional(
      z.strictObject({ usernameSecret: z.optional(keyRef), passwordSecret: z.optional(keyRef) }),
    ),
  },
  unsupportedFields.auth,
);
const download = fields(
  {
    url: z.string(),
    headers: z.optional(z.array(z.strictObject({ name: z.string(), value: scalar }))),
    auth: z.optional(auth),
  },
  unsupportedFields.download,
);
const archive = fields({ none: empty, tar: z.optional(z.object({})) }, unsupportedFields.archive);

export const artifact = fields(
  {
    name: z.string(),
    path: text,
    mode: z.optional(z.int().check(z.minimum(0), z.maximum(0o777))),
    recurseMode: flag,
    optional: flag,
    from: text,
    raw: z.optional(z.strictObject({ data: scalar })),
    http: z.optional(download),
    archive: z.optional(archive),
  },
  unsupportedFields.artifact,
);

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
export const outputs = fields({ parameters: z.optional(z.array(output)) }, unsupportedFields.outputs);

export type Parameter = z.infer<typeof parameter>;
export type Parameters = z.infer<typeof parameters>;
export type Output = z.infer<typeof output>;
export type Artifact = z.infer<typeof artifact>;
