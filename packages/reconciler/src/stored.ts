import {
  BelayError,
  formatPath,
  objectAt,
  overlay,
  textAt,
  type JsonObject,
  type Problem,
} from '@belay/core';
import type { KubeClient, Target } from '@belay/kube';
import { podValidators, templatesIn } from '@belay/runner';
import {
  readStoredStatus,
  readWorkflow,
  specOver,
  type Workflow,
  type WorkflowStatus,
} from '@belay/workflow';
import type { Context } from './context.ts';

export type Opened =
  | { readonly workflow: Workflow; readonly status: WorkflowStatus; readonly warnings: readonly string[] }
  | { readonly workflow: undefined; readonly fault: string };

/** Its `managedFields` are the larger part of a small Workflow, and a write that leaves them out keeps them. */
export function metadataOf(object: JsonObject): JsonObject {
  const { managedFields: _, ...metadata } = objectAt(object, 'metadata') ?? {};
  return metadata;
}

export async function readStored(
  client: KubeClient,
  target: Target,
  signal: AbortSignal,
): Promise<JsonObject | undefined> {
  const object = await client.find(target, { signal, patient: true });
  return object && { ...object, metadata: metadataOf(object) };
}

/** The defaults go under a workflow once, when it starts, and are stored with it. */
export function withDefaults(object: JsonObject, defaults: JsonObject | undefined): JsonObject {
  if (
    defaults === undefined ||
    textAt(object, 'status', 'startedAt') ||
    objectAt(object, 'spec') === undefined
  )
    return object;
  const { labels, annotations } = objectAt(defaults, 'metadata') ?? {};
  const own = objectAt(object, 'metadata');
  const spec = objectAt(object, 'spec') ?? {};
  return {
    ...object,
    metadata: {
      ...own,
      ...overlay({ labels, annotations }, { labels: own?.labels, annotations: own?.annotations }),
    },
    // A WorkflowTemplate goes between the two, so there they are frozen with that.
    spec: spec.workflowTemplateRef ? spec : specOver(objectAt(defaults, 'spec') ?? {}, spec),
  };
}

/** Checks a stored Workflow from scratch, since kubectl checks nothing. */
export async function open(
  object: JsonObject,
  { client, config }: Context,
  signal: AbortSignal,
): Promise<Opened> {
  const describe = (problems: readonly Problem[], root: readonly string[] = []): string[] =>
    problems.map(({ path, message }) => [formatPath([...root, ...path]), message].filter(Boolean).join(': '));
  const invalid = (faults: readonly string[]): Opened => {
    const more = faults.length > 5 ? `; and ${faults.length - 5} more, which belay lint lists` : '';
    return {
      workflow: undefined,
      fault: `invalid spec: ${faults.slice(0, 5).join('; ').slice(0, 4000)}${more}`,
    };
  };
  const { status, problems: damage } = await readStoredStatus(object);
  const { workflow, problems } = await readWorkflow(
    { ...object, status: undefined },
    {
      strict: false,
      aboutToRun: true,
      validators: podValidators,
      stored: status,
      find: templatesIn(client, textAt(object, 'metadata', 'namespace'), { signal }),
      defaults: objectAt(config().workflowDefaults, 'spec'),
    },
  );
  if (workflow === undefined)
    return invalid(describe(problems.filter(({ severity }) => severity === 'error')));
  return status ? { workflow, status, warnings: describe(problems) } : invalid(describe(damage, ['status']));
}

/** The status has grown so that there is no point in offering it to the server. */
export class TooLarge extends Error {}

export function isTooLarge(error: unknown): boolean {
  if (error instanceof TooLarge) return true;
  return (
    error instanceof BelayError &&
    /RequestEntityTooLarge|request is too large|larger than max/.test(error.reason)
  );
}
