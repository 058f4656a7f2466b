import { metadataOf, textAt, type JsonObject } from '@belay/core';
import {
  answeredBy,
  decompressNodes,
  nodeIdAnnotation,
  nodesIn,
  resumed,
  retried,
  suspended,
  unsuspended,
  withSuspendNodesSet,
  workflowLabel,
  type NodeChange,
  type NodeStatus,
  type RetryOptions,
  type Shutdown,
} from '@belay/workflow';
import type { FastifySchema } from 'fastify';
import * as z from 'zod/mini';
import { actorPatch, attribution, withActor, type Action } from '../auth/attribution.ts';
import { HttpError } from '../http/errors.ts';
import { parseBody, validate } from '../http/json.ts';
import type { RequestContext } from '../http/request-context.ts';
import { checkUid, collectionOf, finishedAtOf, getWorkflow, updateWorkflow } from '../objects/store.ts';
import { flag, precondition, responses, text, texts, workflow, type Routes } from './schemas.ts';

interface ActionRoute<Body> {
  readonly method: 'PUT';
  readonly url: string;
  readonly schema: FastifySchema & { readonly body: Body };
}

function action<Body>(verb: string, summary: string, body: Body): ActionRoute<Body> {
  const schema = { operationId: `${verb}Workflow`, summary, body, response: responses(workflow) };
  return { method: 'PUT', url: `/api/v1/workflows/:namespace/:name/${verb.toLowerCase()}`, schema };
}

const selectionBody = z.extend(precondition, { nodeFieldSelector: text });
const resumeBody = z.extend(selectionBody, {
  /** Lifts only the workflow's own suspension, and approves nothing. */
  keepSuspendSteps: flag,
});
const stopBody = z.extend(selectionBody, { message: text });
const setBody = z.extend(stopBody, {
  /** Instead of a selector: the one step to set, which must still be waiting. */
  nodeId: text,
  phase: z.optional(z.enum(['', 'Succeeded', 'Failed', 'Error'])),
  outputParameters: text,
});
export const retryBody = z.object({ restartSuccessful: flag, nodeFieldSelector: text, parameters: texts });

/** The routes of `argo suspend`, `resume`, `node set`, `stop`, `terminate` and `retry`. */
export function addActionRoutes(routes: Routes): void {
  routes.route({
    ...action('Suspend', 'Starts no more steps until it is resumed', precondition),
    handler: ({ context, body }) => act(context, 'Suspend', suspended, body.uid),
  });
  routes.route({
    ...action('Resume', 'Lifts a suspension, and ends waiting suspend steps', resumeBody),
    handler: ({ context, body }) => resumeWorkflow(context, body),
  });
  routes.route({
    ...action('Set', 'Gives waiting suspend steps outputs, a message or an end', setBody),
    handler: ({ context, body }) => setNodes(context, body),
  });
  routes.route({
    ...action('Stop', 'Stops it and runs its exit handlers, or fails some suspend steps', stopBody),
    handler: ({ context, body }) => stopWorkflow(context, body),
  });
  routes.route({
    ...action('Terminate', 'Stops it without its exit handlers', precondition),
    handler: ({ context, body }) => shutDown(context, 'Terminate', body.uid),
  });
  routes.route({
    ...action('Retry', 'Runs it again from where it failed', z.extend(retryBody, precondition.shape)),
    handler: ({ context, body }) => retryWorkflow(context, body, body.uid),
  });
}

export async function resumeWorkflow(
  context: RequestContext,
  { uid, nodeFieldSelector, keepSuspendSteps }: z.output<typeof resumeBody>,
): Promise<JsonObject> {
  if (keepSuspendSteps && nodeFieldSelector)
    throw new HttpError(400, 'keepSuspendSteps cannot be used with a nodeFieldSelector');
  if (keepSuspendSteps) return act(context, 'Resume', unsuspended, uid);
  const user = await nameOfCaller(context);
  const message = await attributed(context, 'Resumed');
  if (nodeFieldSelector)
    return setSuspendNodes(
      context,
      { uid, nodeFieldSelector },
      { phase: 'Succeeded', message, user },
      'Resume',
    );
  return act(context, 'Resume', (object) => resumed(object, message, Date.now(), user), uid);
}

async function setNodes(context: RequestContext, body: z.output<typeof setBody>): Promise<JsonObject> {
  const { nodeId, nodeFieldSelector, phase, message, outputParameters } = body;
  if (!nodeId === !nodeFieldSelector)
    throw new HttpError(400, "'set' needs a nodeFieldSelector or a nodeId, and not both");
  const user = phase ? await nameOfCaller(context) : undefined;
  return setSuspendNodes(context, body, {
    outputs: validate(z.record(z.string(), z.string()), parseBody(outputParameters, 'outputParameters')),
    phase: phase || undefined,
    message: message || (phase ? await attributed(context, `Marked ${phase}`) : undefined),
    user,
  });
}

export async function stopWorkflow(
  context: RequestContext,
  body: z.output<typeof stopBody>,
): Promise<JsonObject> {
  const { uid, nodeFieldSelector, message } = body;
  return nodeFieldSelector
    ? setSuspendNodes(context, body, { phase: 'Failed', message, user: await nameOfCaller(context) }, 'Stop')
    : shutDown(context, 'Stop', uid);
}

export function retryWorkflow(
  context: RequestContext,
  options: RetryOptions,
  uid?: string,
): Promise<JsonObject> {
  const retry = async (object: JsonObject): Promise<JsonObject> => {
    const { workflow: reset, dropped } = retried(object, options, Date.now());
    await deletePods(context, object, dropped);
    return reset;
  };
  return act(context, 'Retry', retry, uid);
}

function setSuspendNodes(
  context: RequestContext,
  {
    uid,
    nodeId,
    nodeFieldSelector = '',
  }: Pick<z.output<typeof setBody>, 'uid' | 'nodeId' | 'nodeFieldSelector'>,
  change: NodeChange,
  name?: Action,
): Promise<JsonObject> {
  const set = (object: JsonObject): JsonObject => {
    if (nodeId) checkIsWaiting(object, nodeId);
    return withSuspendNodesSet(object, nodeId ? `id=${nodeId}` : nodeFieldSelector, change, Date.now());
  };
  return act(context, name, set, uid);
}

/** Changes the workflow, and labels it with the action and its caller. */
async function act(
  context: RequestContext,
  name: Action,
  change: (object: JsonObject) => JsonObject | Promise<JsonObject>,
  uid: string | undefined,
): Promise<JsonObject> {
  const identity = await context.caller.identity(context.signal);
  return updateWorkflow(context, async (object) => withActor(await change(object), name, identity), uid);
}

/** Of two answers, the API server stores one. The other is tried again on the new version, and is refused here. */
function checkIsWaiting(object: JsonObject, id: string): void {
  const node = nodesIn(object).find((each) => each.id === id);
  if (node?.type !== 'Suspend')
    throw new HttpError(400, `the workflow has no suspend step with the id '${id}'`);
  if (node.phase === 'Running') return;
  const user = answeredBy(node);
  const reason = user
    ? `has already been ${node.phase === 'Succeeded' ? 'approved' : 'rejected'} by ${user}`
    : `is not waiting: its phase is ${node.phase}`;
  throw new HttpError(409, `the step '${node.displayName}' ${reason}`, 'Nothing was changed.');
}

/** Undefined if Kubernetes does not name the caller. */
function nameOfCaller({ caller, signal }: RequestContext): Promise<string | undefined> {
  return caller.username(signal);
}

async function attributed({ caller, signal }: RequestContext, verb: string): Promise<string | undefined> {
  return attribution(verb, await caller.identity(signal));
}

async function shutDown(
  context: RequestContext,
  shutdown: Shutdown,
  uid: string | undefined,
): Promise<JsonObject> {
  const { target, object } = await getWorkflow(context);
  checkUid(object, uid);
  if (finishedAtOf(object))
    throw new HttpError(400, `cannot shutdown a completed workflow: workflow: "${target.name}"`);
  if (uid && shutdown === 'Stop' && textAt(object, 'spec', 'shutdown') === 'Terminate')
    throw new HttpError(409, `'${target.name}' has already been terminated`, 'Nothing was changed.');
  const labels = actorPatch(shutdown, await context.caller.identity(context.signal));
  const patch = { metadata: { uid: object.metadata.uid, labels }, spec: { shutdown } };
  return decompressNodes(await context.client.patch(target, 'merge', patch, { signal: context.signal }));
}

/** A step that runs again gives its pod the same name, so the old pod has to go. */
export async function deletePods(
  context: RequestContext,
  object: JsonObject,
  nodes: readonly NodeStatus[],
): Promise<void> {
  const { client, signal } = context;
  const ids = new Set(
    nodes.filter(({ type }) => ['Pod', 'HTTP', 'Plugin'].includes(type)).map(({ id }) => id),
  );
  if (ids.size === 0) return;
  const pods = await collectionOf(context, 'Pod', 'v1');
  const labelSelector = `${workflowLabel}=${metadataOf(object).name}`;
  const { items } = await client.list(pods, { signal, labelSelector, metadataOnly: true });
  for (const { name = '', uid, annotations, ownerReferences = [] } of items.map(({ metadata }) => metadata)) {
    const isAnothers = ownerReferences.some(
      (owner) => owner.kind === 'Workflow' && owner.uid !== metadataOf(object).uid,
    );
    if (ids.has(annotations?.[nodeIdAnnotation] ?? '') && !isAnothers)
      await client.delete({ ...pods, name }, { preconditions: { uid } }, { signal });
  }
}
