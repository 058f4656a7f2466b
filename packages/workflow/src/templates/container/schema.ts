import * as z from 'zod/mini';
import { map, scalar, text, texts } from '../../spec/fields.ts';
import { containerFields } from '../../spec/pod-schema.ts';

export const container = z.strictObject(containerFields);
export const script = z.strictObject({ ...containerFields, source: text });

export const containerSet = z.strictObject({
  containers: z.array(z.strictObject({ ...containerFields, name: z.string(), dependencies: texts })),
  volumeMounts: z.optional(z.array(map)),
  retryStrategy: z.optional(z.strictObject({ retries: z.optional(scalar), duration: z.optional(scalar) })),
});
