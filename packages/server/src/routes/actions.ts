import { metadataOf, type JsonObject } from '@belay/core';
import {
  decompressNodes,
  nodeIdAnnotation,
  resumed,
  retried,
  suspended,
  withSuspendNodesSet,
  workflowLabel,
  type NodeStatus,
  type RetryOptions,
  type Shutdown,
} from '@belay/workflow';
import type { FastifySchema } from 'fastify';
import * as z from 'zod/mini';
import { HttpError } from '../http/errors.ts';
import { parseBody, validate } from '../http/json.ts';
import type { RequestContext } from '../http/request-context.ts';
import { collectionOf, finishedAtOf, getWorkflow, updateWorkflow } from '../objects/store.ts';
import { empty, flag, responses, text, texts, workflow, type Routes } from './schemas.ts';

interface ActionRoute<Body> {
  readonly method: 'PUT';
  readonly url: string;
  readonly schema: FastifySchema & { readonly body: Body };
}

function action<Body>(verb: string, summary: string, body: Body): ActionRoute<Body> {
  const schema = { operationId: `${verb}Workflow`, summary, body, response: responses(workflow) };
  return { method: 'PUT', url: `/api/v1/workflows/:namespace/:name/${verb.toLowerCase()}`, schema };
}

const resumeBody = z.object({ nodeFieldSelector: text });
const stopBody = z.extend(resumeBody, { message: text });
const setBody = z.extend(stopBody, {
  phase: z.optional(z.enum(['', 'Succeeded', 'Failed', 'Error'])),
  outputParameters: text,
});
export const retryBody = z.object({ restartSuccessful: flag, nodeFieldSelector: text, parameters: texts });

/** The routes of `argo suspend`, `resume`, `node set`, `stop`, `terminate` and `retry`. */
export function addActionRoutes(routes: Routes): void {
  routes.route({
    ...action('Suspend', 'Starts no more steps until it is resumed', empty),
    handler: ({ context }) => updateWorkflow(context, suspended),
  });
  routes.route({
    ...action('Resume', 'Lifts a suspension, and ends waiting suspend steps', resumeBody),
    handler: ({ context, body }) => resumeWorkflow(context, body),
  });
  routes.route({
    ...action('Set', 'Gives waiting suspend steps outputs, a message or an end', setBody),
    async handler({ context, body: { nodeFieldSelector, phase, message, outputParameters } }) {
      if (!nodeFieldSelector) throw new HttpError(400, "'set' needs a nodeFieldSelector");
      return setSuspendNodes(context, nodeFieldSelector, {
        outputs: validate(z.record(z.string(), z.string()), parseBody(outputParameters, 'outputParameters')),
        phase: phase || undefined,
        message: message || (phase ? await attributed(context, `Marked ${phase}`) : undefined),
      });
    },
  });
  routes.route({
    ...action('Stop', 'Stops it and runs its exit handlers, or fails some suspend steps', stopBody),
    handler: ({ context, body }) => stopWorkflow(context, body),
  });
  routes.route({
    ...action('Terminate', 'Stops it without its exit handlers', empty),
    handler: ({ context }) => shutDown(context, 'Terminate'),
  });
  routes.route({
    ...action('Retry', 'Runs it again from where it failed', retryBody),
    handler: ({ context, body }) => retryWorkflow(context, body),
  });
}

export async function resumeWorkflow(
  context: RequestContext,
  { nodeFieldSelector }: z.output<typeof resumeBody>,
): Promise<JsonObject> {
  const message = await attributed(context, 'Resumed');
  if (nodeFieldSelector) return setSuspendNodes(context, nodeFieldSelector, { phase: 'Succeeded', message });
  return updateWorkflow(context, (object) => resumed(object, message, Date.now()));
}

export function stopWorkflow(
  context: RequestContext,
  { nodeFieldSelector, message }: z.output<typeof stopBody>,
): Promise<JsonObject> {
  return nodeFieldSelector
    ? setSuspendNodes(context, nodeFieldSelector, { phase: 'Failed', message })
    : shutDown(context, 'Stop');
}

export function retryWorkflow(context: RequestContext, options: RetryOptions): Promise<JsonObject> {
  return updateWorkflow(context, async (object) => {
    const { workflow: reset, dropped } = retried(object, options, Date.now());
    await deletePods(context, object, dropped);
    return reset;
  });
}

type NodeChange = Parameters<typeof withSuspendNodesSet>[2];

function setSuspendNodes(context: RequestContext, selector: string, change: NodeChange): Promise<JsonObject> {
  return updateWorkflow(context, (object) => withSuspendNodesSet(object, selector, change, Date.now()));
}

/** Such as `Resumed by: map[User:alice]`, which is how Argo writes it. Undefined if Kubernetes does not name the caller. */
async function attributed({ caller, signal }: RequestContext, verb: string): Promise<string | undefined> {
  const user = await caller.username(signal);
  return user && `${verb} by: map[User:${user}]`;
}

async function shutDown(context: RequestContext, shutdown: Shutdown): Promise<JsonObject> {
  const { target, object } = await getWorkflow(context);
  if (finishedAtOf(object))
    throw new HttpError(400, `cannot shutdown a completed workflow: workflow: "${target.name}"`);
  const patch = { metadata: { uid: object.metadata.uid }, spec: { shutdown } };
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
  for (const { name = '', uid, annotations } of items.map(({ metadata }) => metadata)) {
    if (ids.has(annotations?.[nodeIdAnnotation] ?? ''))
      await client.delete({ ...pods, name }, { preconditions: { uid } }, { signal });
  }
}
