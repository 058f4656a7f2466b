import { isJsonObject, type JsonObject } from '@belay/core';
import * as z from 'zod/mini';
import { container, podGC, script, templatePodFields, ttlStrategy, workflowPodFields } from './pod-schema.ts';
import { support } from './support.ts';

/** An object with the fields that Belay acts on, which also lets through those of Argo that it only knows. */
function fields<Shape extends z.core.$ZodLooseShape>(
  shape: Shape,
  others: readonly string[],
): z.ZodMiniObject<Shape> {
  const known = Object.fromEntries(others.map((name) => [name, z.optional(z.unknown())]));
  return z.strictObject({ ...known, ...shape });
}

const text = z.optional(z.string());
const flag = z.optional(z.boolean());
const texts = z.optional(z.array(z.string()));
const textMap = z.optional(z.record(z.string(), z.string()));
const count = z.optional(z.int().check(z.minimum(0)));

/** Text that may be written as a bare number or boolean. */
const scalar = z.pipe(
  z.union(
    [z.string(), z.number(), z.bigint(), z.boolean()],
    'must be text, a number or a boolean. Put it in quotes.',
  ),
  z.transform(String),
);

const parameterFields = {
  name: z.string(),
  value: z.optional(scalar),
  default: z.optional(scalar),
  enum: z.optional(z.array(scalar)),
  description: z.optional(scalar),
  globalName: text,
};

const parameter = fields(parameterFields, support.parameter);
const parameters = fields({ parameters: z.optional(z.array(parameter)) }, support.parameters);

const valueFrom = fields(
  { parameter: text, jsonPath: text, jqFilter: text, path: text, default: z.optional(scalar) },
  support.valueFrom,
);
const output = z.strictObject({ ...parameterFields, valueFrom: z.optional(valueFrom) });

const hook = fields({ template: text, arguments: z.optional(parameters) }, support.hook);
const exitHandling = { onExit: text, hooks: z.optional(z.record(z.string(), hook)) };

const stepFields = {
  name: z.string(),
  template: text,
  arguments: z.optional(parameters),
  continueOn: z.optional(z.strictObject({ failed: flag, error: flag })),
  ...exitHandling,
};
const step = fields(stepFields, support.step);
const task = fields({ ...stepFields, depends: text, dependencies: texts }, support.step);
const dag = fields({ tasks: z.array(task), failFast: flag }, support.dag);

const retryStrategy = fields(
  {
    limit: z.optional(scalar),
    retryPolicy: text,
    backoff: z.optional(
      z.strictObject({
        duration: z.optional(scalar),
        factor: z.optional(scalar),
        cap: z.optional(scalar),
        maxDuration: z.optional(scalar),
      }),
    ),
  },
  support.retryStrategy,
);

const resource = fields(
  {
    action: z.string(),
    manifest: text,
    flags: texts,
    mergeStrategy: text,
    setOwnerReference: flag,
    successCondition: text,
    failureCondition: text,
  },
  support.resource,
);

const plugin = z.looseObject({ helm: z.optional(z.custom<JsonObject>(isJsonObject, 'must be a map')) });

const template = fields(
  {
    name: z.string(),
    annotations: textMap,
    inputs: z.optional(parameters),
    outputs: z.optional(fields({ parameters: z.optional(z.array(output)) }, support.outputs)),
    steps: z.optional(z.array(z.array(step, "must be a list of steps. Start each group with '- - name:'."))),
    dag: z.optional(dag),
    resource: z.optional(resource),
    plugin: z.optional(plugin),
    container: z.optional(container),
    script: z.optional(script),
    ...templatePodFields,
    suspend: z.optional(z.strictObject({ duration: z.optional(scalar) })),
    parallelism: count,
    retryStrategy: z.optional(retryStrategy),
    activeDeadlineSeconds: z.optional(scalar),
    timeout: z.optional(scalar),
    serviceAccountName: text,
  },
  support.template,
);

const spec = fields(
  {
    entrypoint: text,
    templates: z.optional(z.array(template)),
    arguments: z.optional(parameters),
    ...exitHandling,
    parallelism: count,
    retryStrategy: z.optional(retryStrategy),
    activeDeadlineSeconds: count,
    shutdown: z.optional(z.enum(['', 'Stop', 'Terminate'])),
    serviceAccountName: text,
    priority: z.optional(z.int()),
    suspend: flag,
    ttlStrategy: z.optional(ttlStrategy),
    podGC: z.optional(podGC),
    ...workflowPodFields,
  },
  support.spec,
);

const bookkeeping = [
  'resourceVersion',
  'generation',
  'selfLink',
  'managedFields',
  'ownerReferences',
  'finalizers',
  'deletionTimestamp',
  'deletionGracePeriodSeconds',
];

const metadata = fields(
  {
    name: text,
    generateName: text,
    namespace: text,
    uid: text,
    creationTimestamp: text,
    labels: textMap,
    annotations: textMap,
  },
  bookkeeping,
);

export const workflowSchema = z.strictObject({
  apiVersion: z.literal('argoproj.io/v1alpha1'),
  kind: z.literal('Workflow'),
  metadata,
  spec,
  status: z.optional(z.unknown()),
});

export type Workflow = z.infer<typeof workflowSchema>;
export type WorkflowSpec = z.infer<typeof spec>;
export type Template = z.infer<typeof template>;
export type Dag = z.infer<typeof dag>;
export type Step = z.infer<typeof step>;
export type Task = z.infer<typeof task>;
export type Hook = z.infer<typeof hook>;
export type Parameter = z.infer<typeof parameter>;
export type Parameters = z.infer<typeof parameters>;
export type Output = z.infer<typeof output>;
export type RetryStrategy = z.infer<typeof retryStrategy>;
