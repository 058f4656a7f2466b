import * as z from 'zod/mini';
import { unnamedArtifact } from '../../artifacts/schema.ts';
import { flag, text, texts } from '../../spec/fields.ts';

export const resource = z.strictObject({
  action: z.string(),
  manifest: text,
  manifestFrom: z.optional(z.strictObject({ artifact: unnamedArtifact })),
  flags: texts,
  mergeStrategy: text,
  setOwnerReference: flag,
  successCondition: text,
  failureCondition: text,
});
