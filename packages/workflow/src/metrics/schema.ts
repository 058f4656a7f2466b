import * as z from 'zod/mini';
import { flag, scalar, text } from '../spec/fields.ts';

const value = z.optional(scalar);

const metric = z.strictObject({
  name: z.string(),
  help: text,
  labels: z.optional(z.array(z.strictObject({ key: z.string(), value: z._default(scalar, '') }))),
  when: value,
  counter: z.optional(z.strictObject({ value })),
  gauge: z.optional(
    z.strictObject({ value, realtime: flag, operation: z.optional(z.enum(['', 'Set', 'Add', 'Sub'])) }),
  ),
  histogram: z.optional(z.strictObject({ value, buckets: z.optional(z.array(scalar)) })),
});

export const metrics = z.strictObject({ prometheus: z.optional(z.array(metric)) });

export type Metric = z.infer<typeof metric>;

/** Of a metric or of a label. */
export function isMetricName(name: string): boolean {
  return /^[a-z_]\w*$/i.test(name);
}
