// Reads and writes Argo's objects with the caller's rights.
import { textAt, type JsonObject, type KubeObject } from '@belay/core';
import { hasStatus, type Collection, type Target } from '@belay/kube';
import {
  argoVersion,
  compressNodes,
  decompressNodes,
  instanceLabel,
  instanceSelector,
} from '@belay/workflow';
import { HttpError } from '../http/errors.ts';
import type { RequestContext } from '../http/request-context.ts';
import { newestFirst, sortKeyOf } from './sort-key.ts';

const mostConflicts = 30;

export async function collectionOf(
  { client, namespace, signal }: RequestContext,
  kind: string,
  apiVersion = argoVersion,
): Promise<Collection> {
  const resource = await client.discovery.resolveKind(apiVersion, kind, { signal, retryMissesFor: 0 });
  return { resource, namespace };
}

/** Narrows a label selector to the objects with the server's instance id. */
export function withInstanceSelector({ settings }: RequestContext, selector?: string): string {
  return [selector, instanceSelector(settings.instanceId)].filter(Boolean).join(',');
}

function checkInstanceId({ settings: { instanceId } }: RequestContext, { metadata }: KubeObject): void {
  if (metadata.labels?.[instanceLabel] === instanceId) return;
  const reason = `'${metadata.name}' is not managed by the current Argo Server`;
  const served = instanceId ? `the instance id ${instanceId}` : 'those without an instance id';
  throw new HttpError(400, reason, `This one serves ${served}.`);
}

/**
 * Throws 409 if the caller named a UID, and the object has another. A write that follows has to carry the object's
 * UID or version, so that the API server refuses it if the object is replaced meanwhile.
 */
export function checkUid({ metadata }: KubeObject, uid: string | undefined): void {
  if (!uid || uid === metadata.uid) return;
  const reason = `'${metadata.name}' has been deleted, and another has been created with its name`;
  throw new HttpError(409, reason, 'Nothing was changed.');
}

export interface StoredObject {
  readonly target: Target;
  readonly object: KubeObject;
}

/** All controllers share templates, so only a Workflow or a CronWorkflow must have the server's instance id. */
export async function getObject(
  context: RequestContext,
  kind: string,
  name = context.name,
): Promise<StoredObject> {
  const target = { ...(await collectionOf(context, kind)), name };
  const object = await context.client.get(target, { signal: context.signal });
  if (!kind.endsWith('Template')) checkInstanceId(context, object);
  return { target, object };
}

/** The workflow that the path names, as it is stored. `@latest` is the newest. */
export async function getWorkflow(context: RequestContext): Promise<StoredObject> {
  return getObject(context, 'Workflow', await resolveWorkflowName(context));
}

export async function resolveWorkflowName(context: RequestContext): Promise<string> {
  if (context.name !== '@latest') return context.name;
  const labelSelector = withInstanceSelector(context);
  const options = { signal: context.signal, labelSelector, metadataOnly: true };
  const { items } = await context.client.list(await collectionOf(context, 'Workflow'), options);
  const [latest] = items.map(sortKeyOf).toSorted(newestFirst);
  if (latest === undefined) throw new HttpError(404, 'no workflows found');
  return latest.name;
}

export function finishedAtOf(workflow: KubeObject): string | undefined {
  return textAt(workflow.status, 'finishedAt');
}

/** Reads, changes and replaces the workflow, and starts again after a conflict with another writer. */
export async function updateWorkflow(
  context: RequestContext,
  change: (workflow: JsonObject) => JsonObject | Promise<JsonObject>,
  uid?: string,
): Promise<JsonObject> {
  return retryingConflicts(async () => {
    const { target, object } = await getWorkflow(context);
    checkUid(object, uid);
    const changed = await compressNodes(await change(await decompressNodes(object)));
    return decompressNodes(
      await context.client.replace(target, changed, { signal: context.signal, once: true }),
    );
  });
}

export async function retryingConflicts<T>(attempt: () => Promise<T>): Promise<T> {
  for (let conflicts = 0; ; conflicts++) {
    try {
      return await attempt();
    } catch (error) {
      if (!hasStatus(error, 409) || conflicts === mostConflicts) throw error;
    }
  }
}
