import * as z from 'zod/mini';
import { count, flag, keyRef, scalar, text } from '../../spec/fields.ts';

const header = z.strictObject({
  name: z.string(),
  value: z.optional(scalar),
  valueFrom: z.optional(z.strictObject({ secretKeyRef: keyRef })),
});

export const http = z.strictObject({
  url: z.string(),
  method: text,
  headers: z.optional(z.array(header)),
  body: text,
  bodyFrom: z.optional(z.strictObject({ bytes: text })),
  timeoutSeconds: count,
  successCondition: text,
  insecureSkipVerify: flag,
});
