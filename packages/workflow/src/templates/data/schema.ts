import * as z from 'zod/mini';
import { unnamedArtifact } from '../../artifacts/schema.ts';

export const data = z.strictObject({
  source: z.strictObject({ artifactPaths: unnamedArtifact }),
  transformation: z.optional(z.array(z.strictObject({ expression: z.string() }))),
});
