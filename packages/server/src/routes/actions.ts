import { textAt, type JsonObject } from '@belay/core';
import { expanded } from '@belay/runner';
import {
  nodeIdAnnotation,
  resumed,
  retried,
  suspended,
  withSuspendNodesSet,
  workflowLabel,
  type NodeStatus,
  type Shutdown,
} from '@belay/workflow';
import * as z from 'zod/mini';
import { uidOf } from '@belay/kube';
import { Refusal } from '../refusals.ts';
import { checked, jsonOf, nothing, route, type Context, type Route } from '../route.ts';
import { allOf, edit, workflowOf } from '../workflows/store.ts';
import { flag, queryFlag, text, texts, workflow } from './shapes.ts';

function action<Input>(
  verb: string,
  summary: string,
  input: z.ZodMiniType<Input>,
  act: (context: Context, input: Input) => Promise<JsonObject>,
): Route {
  const path = `/api/v1/workflows/{namespace}/{name}/${verb.toLowerCase()}`;
  return route(
    { method: 'PUT', path, operationId: `${verb}Workflow`, summary, input, output: workflow },
    act,
  );
}

const nodeChange = z.object({
  nodeFieldSelector: text,
  message: text,
  phase: z.optional(z.enum(['', 'Succeeded', 'Failed', 'Error'])),
  outputParameters: text,
});

export const actionRoutes: readonly Route[] = [
  action('Suspend', 'Starts no more steps until it is resumed', nothing, (context) =>
    edit(context, suspended),
  ),
  action(
    'Resume',
    'Lifts a suspension, and ends waiting suspend steps',
    z.object({ nodeFieldSelector: text }),
    async (context, { nodeFieldSelector }) => {
      const message = await byWhom(context, 'Resumed');
      return edit(context, (object) =>
        nodeFieldSelector
          ? withSuspendNodesSet(object, nodeFieldSelector, { phase: 'Succeeded', message }, Date.now())
          : resumed(object, message, Date.now()),
      );
    },
  ),
  action(
    'Set',
    'Gives waiting suspend steps outputs, a message or an end',
    nodeChange,
    async (context, { nodeFieldSelector, phase, message, outputParameters }) => {
      if (!nodeFieldSelector) throw new Refusal(400, "'set' needs a nodeFieldSelector");
      const outputs = checked(z.record(z.string(), z.string()), jsonOf(outputParameters));
      const change = {
        phase: phase || undefined,
        message: message || (phase ? await byWhom(context, `Marked ${phase}`) : undefined),
        outputs,
      };
      return edit(context, (object) => withSuspendNodesSet(object, nodeFieldSelector, change, Date.now()));
    },
  ),
  action(
    'Stop',
    'Stops it and runs its exit handlers, or fails some suspend steps',
    z.object({ nodeFieldSelector: text, message: text }),
    (context, { nodeFieldSelector, message }) =>
      nodeFieldSelector
        ? edit(context, (object) =>
            withSuspendNodesSet(object, nodeFieldSelector, { phase: 'Failed', message }, Date.now()),
          )
        : shutDown(context, 'Stop'),
  ),
  action('Terminate', 'Stops it without its exit handlers', nothing, (context) =>
    shutDown(context, 'Terminate'),
  ),
  action(
    'Retry',
    'Runs it again from where it failed',
    z.object({ restartSuccessful: flag, nodeFieldSelector: text, parameters: texts }),
    (context, options) =>
      edit(context, async (object) => {
        const { workflow: reset, dropped } = retried(object, options, Date.now());
        await deletePods(context, object, dropped);
        return reset;
      }),
  ),
  route(
    {
      method: 'DELETE',
      path: '/api/v1/workflows/{namespace}/{name}',
      operationId: 'DeleteWorkflow',
      summary: 'Deletes a workflow. With force, its finalizers go first',
      input: z.object({ force: queryFlag, 'deleteOptions.dryRun': text }),
      output: nothing,
    },
    async (context, query) => {
      const { client, signal } = context;
      const { target, object } = await workflowOf(context);
      const uid = uidOf(object);
      const dryRun = query['deleteOptions.dryRun'] ? ['All'] : undefined;
      if (query.force && !dryRun)
        await client.patch(target, 'merge', { metadata: { uid, finalizers: null } }, { signal });
      await client.delete(
        target,
        { propagationPolicy: 'Background', preconditions: { uid }, dryRun },
        { signal },
      );
      return {};
    },
  ),
];

async function byWhom({ caller, signal }: Context, deed: string): Promise<string | undefined> {
  const user = await caller.username(signal);
  return user && `${deed} by ${user}`;
}

async function shutDown(context: Context, shutdown: Shutdown): Promise<JsonObject> {
  const { target, object } = await workflowOf(context);
  if (textAt(object, 'status', 'finishedAt'))
    throw new Refusal(400, `cannot shutdown a completed workflow: workflow: "${target.name}"`);
  const patch = { metadata: { uid: uidOf(object) }, spec: { shutdown } };
  return expanded(await context.client.patch(target, 'merge', patch, { signal: context.signal }));
}

/** A step that runs again gets its old pod's name. */
async function deletePods(context: Context, object: JsonObject, nodes: readonly NodeStatus[]): Promise<void> {
  const { client, signal } = context;
  const ids = new Set(
    nodes.filter(({ type }) => ['Pod', 'HTTP', 'Plugin'].includes(type)).map(({ id }) => id),
  );
  if (ids.size === 0) return;
  const pods = await allOf(context, 'Pod', 'v1');
  const labelSelector = `${workflowLabel}=${textAt(object, 'metadata', 'name')}`;
  for (const pod of (await client.list(pods, { signal, labelSelector, metadataOnly: true })).items) {
    if (!ids.has(textAt(pod, 'metadata', 'annotations', nodeIdAnnotation) ?? '')) continue;
    const preconditions = { uid: uidOf(pod) };
    await client.delete(
      { ...pods, name: textAt(pod, 'metadata', 'name') ?? '' },
      { preconditions },
      { signal },
    );
  }
}
