// The parts of each response that the dashboard shows.
import * as z from 'zod/mini';

const text = z.optional(z.string());
const list = <T extends z.ZodMiniType>(item: T): z.ZodMiniCatch<z.ZodMiniArray<T>> =>
  z.catch(z.array(item), []);
/** A user may have typed a number, or anything else, where Argo takes text. */
const scalar = z.optional(
  z.pipe(
    z.unknown(),
    z.transform((value) => (typeof value === 'string' ? value : JSON.stringify(value ?? undefined))),
  ),
);

const parameter = z.object({
  name: z.string(),
  value: scalar,
  default: scalar,
  description: scalar,
  enum: z.optional(list(scalar)),
  valueFrom: z.nullish(z.object({ supplied: z.optional(z.unknown()), default: scalar })),
});
const artifact = z.object({ name: z.string(), path: text, deleted: z.optional(z.boolean()) });
const values = z.nullish(
  z.object({ parameters: list(parameter), artifacts: list(artifact), result: text, exitCode: text }),
);
/** A step of a Steps template, or a task of a DAG. */
const member = z.object({
  name: scalar,
  continueOn: z.nullish(z.object({ failed: z.optional(z.unknown()), error: z.optional(z.unknown()) })),
  inline: z.optional(z.unknown()),
});
const containers = z.optional(list(z.object({ name: z.string() })));
export const template = z.object({
  name: scalar,
  inputs: values,
  outputs: values,
  container: z.optional(z.unknown()),
  script: z.optional(z.unknown()),
  containerSet: z.nullish(z.object({ containers })),
  initContainers: containers,
  sidecars: containers,
  suspend: z.nullish(z.object({ duration: scalar })),
  steps: z.optional(list(list(member))),
  dag: z.nullish(z.object({ tasks: list(member) })),
});
const spec = z.catch(
  z.object({
    entrypoint: scalar,
    arguments: values,
    templates: list(template),
    suspend: z.nullish(z.boolean()),
    shutdown: scalar,
  }),
  { templates: [] },
);
const metadata = z.object({
  name: z.string(),
  namespace: z.catch(z.string(), ''),
  /** Empty if a list was asked for other fields only. */
  uid: z.catch(z.string(), ''),
  generation: z.optional(z.number()),
  creationTimestamp: z.string(),
  labels: z.optional(z.record(z.string(), z.string())),
  annotations: z.optional(z.record(z.string(), z.string())),
});
const progress = {
  phase: z.pipe(
    text,
    z.transform((phase) => phase || 'Pending'),
  ),
  message: text,
  startedAt: z.nullish(z.string()),
  finishedAt: z.nullish(z.string()),
  progress: text,
  outputs: values,
};

const step = z.object({
  ...progress,
  id: z.string(),
  name: z.string(),
  displayName: text,
  type: z.string(),
  templateName: text,
  templateRef: z.optional(z.object({ name: text, template: text, clusterScope: z.optional(z.boolean()) })),
  templateScope: text,
  boundaryID: text,
  nodeFlag: z.optional(z.object({ retried: z.optional(z.boolean()) })),
  podIP: text,
  hostNodeName: text,
  inputs: values,
  children: z.optional(z.array(z.string())),
  synchronizationStatus: z.optional(z.object({ waiting: text })),
});

export const workflow = z.object({
  metadata,
  spec,
  status: z.prefault(
    z.object({
      ...progress,
      nodes: z.prefault(z.record(z.string(), step), {}),
      storedTemplates: z.catch(z.record(z.string(), template), {}),
      storedWorkflowTemplateSpec: z.optional(spec),
    }),
    { storedTemplates: {} },
  ),
});
export const workflowEvent = z.object({ type: z.string(), object: workflow });
export const workflowList = z.object({
  metadata: z.object({ resourceVersion: text, continue: text, remainingItemCount: z.optional(z.number()) }),
  items: z.array(workflow),
});

export const workflowTemplate = z.object({ metadata, spec });
export const templateList = z.object({ items: z.array(workflowTemplate) });

const clause = z.object({ text: z.string(), holds: z.boolean(), seen: z.string() });
const verdict = z.object({
  state: z.string(),
  reason: z.string(),
  success: z.array(clause),
  failure: z.array(clause),
});
export const wait = z.object({
  node: z.string(),
  successCondition: text,
  objects: z.array(z.object({ object: z.string(), verdict: z.optional(verdict) })),
  total: z.number(),
  problem: text,
});

const revision = z.object({
  revision: z.optional(z.number()),
  state: z.string(),
  chart: text,
  appVersion: text,
  updated: text,
});
export const release = z.extend(revision, {
  name: z.string(),
  namespace: z.string(),
  blocked: z.boolean(),
  reason: z.string(),
  remedy: text,
  lastGood: z.optional(z.number()),
  findings: z.array(z.object({ reason: z.string(), remedy: z.string() })),
  history: z.optional(z.array(revision)),
});
export const releaseList = z.object({ releases: z.array(release) });

export const logLine = z.object({ content: z.string() });
export const cluster = z.object({ context: text, kubeconfig: text });
export const info = z.object({ managedNamespace: text });
export const user = z.object({ subject: text, email: text, name: text, serviceAccountNamespace: text });
export const redeemed = z.object({ token: z.string() });

export type Cluster = z.output<typeof cluster>;
export type Parameter = z.output<typeof parameter>;
export type Values = z.output<typeof values>;
export type Member = z.output<typeof member>;
export type Template = z.output<typeof template>;
export type Step = z.output<typeof step>;
export type Workflow = z.output<typeof workflow>;
export type WorkflowEvent = z.output<typeof workflowEvent>;
export type WorkflowTemplate = z.output<typeof workflowTemplate>;
export type Clause = z.output<typeof clause>;
export type Wait = z.output<typeof wait>;
export type Release = z.output<typeof release>;
