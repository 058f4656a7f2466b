import { pkiSchema } from '@belay/certificates/schema';
import { componentSchema } from '@belay/runner/helm';
import * as z from 'zod/mini';

const text = z.string().check(z.minLength(1));
const texts = z.optional(z.array(text));
const valuesFile = z.union(
  [text, z.strictObject({ command: z.array(z.string()).check(z.minLength(1)) })],
  'must be a path, a URL, or a command as a list of words: {command: [sops, -d, FILE]}',
);

/** What an environment may set for a component too. */
const settingsSchema = z.extend(z.omit(componentSchema, { name: true, namespace: true }), {
  valuesFiles: z.optional(z.array(valuesFile)),
  enabled: z.optional(z.boolean()),
});

const planComponentSchema = z.extend(z.pick(componentSchema, { name: true, namespace: true }), {
  ...settingsSchema.shape,
  needs: texts,
  labels: z.optional(z.record(z.string(), z.string())),
  todo: texts,
});

const environmentSchema = z.strictObject({
  context: z.optional(text),
  namespace: z.optional(text),
  components: z.optional(z.record(z.string(), z.partial(settingsSchema))),
});

const maxParallel = z.optional(z.int().check(z.minimum(1)));

const clusterSchema = z.extend(environmentSchema, {
  context: text,
  wave: z.optional(text),
  environment: z.optional(text),
});

const duration = z.optional(
  z.string('must be a number with a unit, such as 30s, 5m or 1h30m').check(z.minLength(1)),
);

const waveSchema = z.strictObject({
  name: text,
  maxParallel,
  pause: duration,
  check: z.optional(
    z.strictObject({ command: z.array(z.string()).check(z.minLength(1)), timeout: duration }),
  ),
});

export const planSchema = z.extend(pkiSchema, {
  apiVersion: z.literal('belay/v1'),
  kind: z.literal('UpgradePlan'),
  components: z._default(z.array(planComponentSchema), []),
  environments: z._default(z.record(z.string(), environmentSchema), {}),
  clusters: z.optional(z.array(clusterSchema).check(z.minLength(1))),
  waves: z.optional(z.array(waveSchema).check(z.minLength(1))),
  maxParallel,
});

export type WrittenSettings = Partial<z.infer<typeof settingsSchema>>;
export type WrittenPlan = z.infer<typeof planSchema>;
export type WrittenCluster = z.infer<typeof clusterSchema>;
export type WrittenWave = z.infer<typeof waveSchema>;
export type WrittenEnvironment = z.infer<typeof environmentSchema>;
