import * as z from 'zod/mini';
import { artifact } from '../../spec/data-schema.ts';
import { flag, text, texts } from '../../spec/fields.ts';

export const resource = z.strictObject({
  action: z.string(),
  manifest: text,
  manifestFrom: z.optional(
    z.strictObject({ artifact: z.extend(artifact, { name: z._default(z.string(), '') }) }),
  ),
  flags: texts,
  mergeStrategy: text,
  setOwnerReference: flag,
  successCondition: text,
  failureCondition: text,
});
