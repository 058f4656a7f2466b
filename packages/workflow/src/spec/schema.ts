import type { Json } from '@belay/core';
import * as z from 'zod/mini';
import { location, workflowArtifactGC, type RepositoryStatus } from '../artifacts/schema.ts';
import { metrics } from '../metrics/schema.ts';
import { argoVersion } from '../names.ts';
import { stepFields } from '../templates/schemas.ts';
import { outputs, parameters } from './data-schema.ts';
import { count, fields, flag, keyRef, map, scalar, text, textMap, texts } from './fields.ts';
import { podGC, templatePodFields, ttlStrategy, workflowPodFields } from './pod-schema.ts';
import { unsupportedFields } from './unsupported-fields.ts';

export type { Artifact } from '../artifacts/schema.ts';
export type { Output, Parameter, Parameters } from './data-schema.ts';

const templateRef = z.strictObject({ name: z.string(), template: z.string(), clusterScope: flag });
const callFields = {
  template: text,
  templateRef: z.optional(templateRef),
  arguments: z.optional(parameters),
};

const hook = z.strictObject({ ...callFields, expression: z.optional(scalar) });
const hookFields = { onExit: text, hooks: z.optional(z.record(z.string(), hook)) };

const sequence = z.strictObject({
  count: z.optional(scalar),
  start: z.optional(scalar),
  end: z.optional(scalar),
  format: text,
});

const plainStep = z.strictObject({
  name: z.string(),
  ...callFields,
  when: z.optional(scalar),
  withItems: z.optional(z.array(z.custom<Json>())),
  withParam: text,
  withSequence: z.optional(sequence),
  continueOn: z.optional(z.strictObject({ failed: flag, error: flag })),
  ...hookFields,
});
const step = z.extend(plainStep, {
  inline: z.optional(z.lazy((): z.ZodMiniType<Template> => templateSchema)),
});
const task = z.extend(step, { depends: text, dependencies: texts });
const dag = z.strictObject({ tasks: z.array(task), target: text, failFast: flag });

const retryStrategy = z.strictObject({
  limit: z.optional(scalar),
  retryPolicy: text,
  expression: z.optional(scalar),
  affinity: z.optional(z.strictObject({ nodeAntiAffinity: z.optional(z.strictObject({})) })),
  backoff: z.optional(
    z.strictObject({
      duration: z.optional(scalar),
      factor: z.optional(scalar),
      cap: z.optional(scalar),
      maxDuration: z.optional(scalar),
    }),
  ),
});

const mutex = fields({ name: z.string(), namespace: text }, unsupportedFields.lock);
const semaphore = fields({ configMapKeyRef: z.optional(keyRef), namespace: text }, unsupportedFields.lock);
const synchronization = z.strictObject({
  mutex: z.optional(mutex),
  mutexes: z.optional(z.array(mutex)),
  semaphore: z.optional(semaphore),
  semaphores: z.optional(z.array(semaphore)),
});

const memoize = z.strictObject({
  key: scalar,
  maxAge: text,
  // Older manifests give the ConfigMap a `key`, which Argo has never used.
  cache: z.strictObject({ configMap: z.strictObject({ name: z.string(), key: text }) }),
});

const plainTemplate = z.strictObject({
  /** Empty for an inline one. */
  name: z._default(z.string(), ''),
  annotations: textMap,
  inputs: z.optional(parameters),
  outputs: z.optional(outputs),
  ...stepFields,
  suspend: z.optional(z.strictObject({ duration: z.optional(scalar) })),
  ...templatePodFields,
  archiveLocation: z.optional(location),
  memoize: z.optional(memoize),
  daemon: flag,
  parallelism: count,
  failFast: flag,
  synchronization: z.optional(synchronization),
  retryStrategy: z.optional(retryStrategy),
  activeDeadlineSeconds: z.optional(scalar),
  timeout: z.optional(scalar),
  pendingTimeout: z.optional(scalar),
  serviceAccountName: text,
  metrics: z.optional(metrics),
});

const template = z.extend(plainTemplate, {
  steps: z.optional(z.array(z.array(step, "must be a list of steps. Start each group with '- - name:'."))),
  dag: z.optional(dag),
});
export const templateSchema: z.ZodMiniType<Template> = template;

export const spec = fields(
  {
    entrypoint: text,
    templates: z.optional(z.array(templateSchema)),
    templateDefaults: z.optional(map),
    workflowTemplateRef: z.optional(z.strictObject({ name: z.string(), clusterScope: flag })),
    arguments: z.optional(parameters),
    ...hookFields,
    parallelism: count,
    synchronization: z.optional(synchronization),
    retryStrategy: z.optional(retryStrategy),
    activeDeadlineSeconds: count,
    shutdown: z.optional(z.enum(['', 'Stop', 'Terminate'])),
    serviceAccountName: text,
    priority: z.optional(z.int()),
    suspend: flag,
    workflowMetadata: z.optional(
      z.strictObject({
        labels: textMap,
        annotations: textMap,
        labelsFrom: z.optional(z.record(z.string(), z.strictObject({ expression: z.string() }))),
      }),
    ),
    volumeClaimTemplates: z.optional(z.array(map)),
    volumeClaimGC: z.optional(
      z.strictObject({ strategy: z.optional(z.enum(['', 'OnWorkflowCompletion', 'OnWorkflowSuccess'])) }),
    ),
    podDisruptionBudget: z.optional(map),
    ttlStrategy: z.optional(ttlStrategy),
    podGC: z.optional(podGC),
    artifactRepositoryRef: z.optional(z.strictObject({ configMap: text, key: text })),
    artifactGC: z.optional(workflowArtifactGC),
    archiveLogs: flag,
    metrics: z.optional(metrics),
    ...workflowPodFields,
  },
  unsupportedFields.spec,
);

const serverFields = [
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
  serverFields,
);

export const workflowSchema = z.strictObject({
  apiVersion: z.literal(argoVersion),
  kind: z.literal('Workflow'),
  metadata,
  spec,
  status: z.optional(z.unknown()),
});

/** With its WorkflowTemplate and its `templateDefaults` merged in. */
export type Workflow = z.infer<typeof workflowSchema> & {
  /** The templates that it takes from others, by their keys in `status.storedTemplates`. */
  readonly imported?: Readonly<Record<string, Template>> | undefined;
  /** Its artifact repository, if it has one. */
  readonly repository?: RepositoryStatus | undefined;
  /** Whether values may be placeholders, and nothing is waited for. No document can set this. */
  readonly isDryRun?: boolean | undefined;
  /** Lets a dry run follow secrets through expressions. */
  readonly onComputed?: ((value: string, inputs: readonly string[]) => void) | undefined;
};
export type WorkflowSpec = z.infer<typeof spec>;
export type Template = z.infer<typeof plainTemplate> & {
  steps?: WorkflowStep[][] | undefined;
  dag?: Dag | undefined;
};
export type WorkflowStep = z.infer<typeof plainStep> & { inline?: Template | undefined };
export type Task = WorkflowStep & { depends?: string | undefined; dependencies?: string[] | undefined };
export type Dag = { tasks: Task[]; target?: string | undefined; failFast?: boolean | undefined };
export type Hook = z.infer<typeof hook>;
export type TemplateRef = z.infer<typeof templateRef>;
export type RetryStrategy = z.infer<typeof retryStrategy>;
export type Synchronization = z.infer<typeof synchronization>;
