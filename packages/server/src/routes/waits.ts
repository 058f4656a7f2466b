import { BelayError, type JsonObject } from '@belay/core';
import { Lane, observeResourceStep, type ObservedObjects } from '@belay/resource-step';
import { readStoredStatus, runningSteps } from '@belay/workflow';
import * as z from 'zod/mini';
import { streamEvents, type EventStream } from '../http/event-stream.ts';
import type { RequestContext } from '../http/request-context.ts';
import { getWorkflow } from '../objects/store.ts';
import { readStoredSpec } from '../objects/stored-spec.ts';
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
  const stepAt = await readRunningSteps(context, object);
  const owner = { name: target.name, uid: object.metadata.uid ?? '', stored: true };
  const lane = new Lane();
  events.open();
  const observing = nodeIds.map(async (node) => {
    const { step, idempotencyKey: mark = '' } = stepAt(node) ?? {};
    if (step?.kind !== 'resource' || !step.successCondition) return;
    const { successCondition, failureCondition } = step;
    const report = latestOnly((state: ObservedObjects & { problem?: string }) =>
      events.send({ node, successCondition, failureCondition, ...state }),
    );
    const reportProblem = (problem: string): void => report({ objects: [], total: 0, problem });
    // Only an executor pod connects there, and an object of the same name here is another object.
    if (step.cluster !== undefined) return reportProblem(`it waits in the cluster ${step.cluster}`);
    if (step.manifestFrom) return reportProblem('its manifest is fetched from elsewhere');
    try {
      await observeResourceStep(step, { client, namespace, mark, owner, lane, signal }, report);
    } catch (error) {
      signal.throwIfAborted();
      const { object: about, reason } = BelayError.from(error);
      reportProblem([about, reason].filter(Boolean).join(': '));
    }
  });
  await Promise.all(observing);
}

async function readRunningSteps(
  context: RequestContext,
  object: JsonObject,
): Promise<ReturnType<typeof runningSteps>> {
  const { status } = await readStoredStatus(object);
  const { workflow } = await readStoredSpec(context, object, status);
  return workflow && status ? runningSteps(workflow, status, Date.now()) : () => undefined;
}

/** While `send` is busy with a slow client, only the newest value is kept for it. */
function latestOnly<T>(send: (value: T) => Promise<void>): (value: T) => void {
  let pending: T[] = [];
  let isSending = false;
  const drain = async (): Promise<void> => {
    isSending = true;
    for (let value; (value = pending.pop());) await send(value);
    isSending = false;
  };
  return (value) => {
    pending = [value];
    // Sending fails only when the client has gone.
    if (!isSending) drain().catch(() => {});
  };
}
