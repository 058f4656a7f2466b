import { setImmediate as giveWay } from 'node:timers/promises';
import { BelayError, objectAt, type JsonObject } from '@belay/core';
import { Lane, observeResourceStep, type ObservedObjects } from '@belay/resource-step';
import { Engine, readStoredStatus, readWorkflow, type Start } from '@belay/workflow';
import * as z from 'zod/mini';
import { streamEvents, type EventStream } from '../http/event-stream.ts';
import type { RequestContext } from '../http/request-context.ts';
import { getWorkflow } from '../objects/store.ts';
import { streamResponses, text, type Routes } from './schemas.ts';

const mostNodes = 10;

const clauses = z.array(z.object({ text: z.string(), holds: z.boolean(), seen: z.string() }));
const verdict = z.object({
  state: z.enum(['met', 'failed', 'pending']),
  reason: z.string(),
  success: clauses,
  failure: clauses,
});
const wait = z.object({
  node: z.string(),
  successCondition: text,
  failureCondition: text,
  objects: z.array(z.object({ object: z.string(), verdict: z.optional(verdict) })),
  total: z.int(),
  /** Why its objects cannot be shown, such as that the caller may not read them. */
  problem: text,
});
const nodes = z.pipe(
  z.pipe(
    z.string(),
    z.transform((ids) => [...new Set(ids.split(','))]),
  ),
  z.array(z.string()).check(z.maxLength(mostNodes)),
);

export function addWaitRoutes(routes: Routes): void {
  routes.route({
    method: 'GET',
    url: '/belay/v1/workflows/:namespace/:name/waits',
    schema: {
      operationId: 'WatchWaits',
      summary: `Streams how each clause stands for the waiting resource steps among up to ${mostNodes} node ids, joined by commas`,
      querystring: z.object({ nodes }),
      response: streamResponses(wait),
    },
    handler: ({ context, query }, reply) =>
      streamEvents(reply, (events) => sendWaits(context, query.nodes, events)),
  });
}

async function sendWaits(context: RequestContext, nodeIds: string[], events: EventStream): Promise<void> {
  const { client, namespace = '', signal } = context;
  const { target, object } = await getWorkflow(context);
  const starts = await stepsInProgress(context, object);
  const owner = { name: target.name, uid: object.metadata.uid ?? '', stored: true };
  const lane = new Lane();
  events.open();
  const observing = nodeIds.map(async (node) => {
    const { step, idempotencyKey: mark = '' } = starts.get(node) ?? {};
    if (step?.kind !== 'resource' || !step.successCondition) return;
    const { successCondition, failureCondition } = step;
    const tell = latestOnly((news: ObservedObjects & { problem?: string }) =>
      events.send({ node, successCondition, failureCondition, ...news }),
    );
    const cannot = (problem: string): void => tell({ objects: [], total: 0, problem });
    if (step.manifestFrom) return cannot('its manifest is fetched from elsewhere');
    await observeResourceStep(step, { client, namespace, mark, owner, lane, signal }, tell).catch(
      (error: unknown) => {
        signal.throwIfAborted();
        const { object: about, reason } = BelayError.from(error);
        cannot([about, reason].filter(Boolean).join(': '));
      },
    );
  });
  await Promise.all(observing);
}

/** A new engine on the stored workflow asks for each of them again, with its tags filled. Nothing is carried out. */
async function stepsInProgress(
  { client, namespace, signal, validation }: RequestContext,
  object: JsonObject,
): Promise<Map<string, Start>> {
  const starts = new Map<string, Start>();
  const { status } = await readStoredStatus(object);
  // What is running goes on while the workflow is suspended.
  const spec = { ...objectAt(object, 'spec'), suspend: undefined };
  const { workflow } = await readWorkflow(
    { ...object, spec, status: undefined },
    {
      strict: false,
      aboutToRun: true,
      validators: { resource: async () => [], helm: async () => [] },
      stored: status,
      find: validation.templatesIn(client, namespace, { signal }),
    },
  );
  if (workflow === undefined || status?.phase !== 'Running') return starts;
  const engine = new Engine(workflow, status, Date.now());
  // A workflow that would grow without end is the controller's to refuse.
  for (let round = 0, settled = false; !settled && round < 200; round++) {
    const transition = engine.apply({ type: 'tick' }, Date.now(), 2000);
    for (const effect of transition.effects)
      if (effect.type === 'start' && effect.resumed === 'Running') starts.set(effect.node, effect);
    settled = transition.settled;
    await giveWay(undefined, { signal });
  }
  return starts;
}

/** While the client is slow, it is owed only the newest. */
function latestOnly<T>(send: (value: T) => Promise<void>): (value: T) => void {
  let owed: T[] = [];
  let isSending = false;
  const drain = async (): Promise<void> => {
    isSending = true;
    for (let value; (value = owed.pop());) await send(value);
    isSending = false;
  };
  return (value) => {
    owed = [value];
    // It fails only when the client has gone.
    if (!isSending) drain().catch(() => {});
  };
}
