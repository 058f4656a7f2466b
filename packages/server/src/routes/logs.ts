import {
  byCodePoint,
  listAt,
  messageOf,
  Semaphore,
  statusOf,
  textAt,
  valueAt,
  type KubeObject,
} from '@belay/core';
import { hasStatus, type Collection } from '@belay/kube';
import { nodeIdAnnotation, workflowLabel } from '@belay/workflow';
import { RE2JS } from 're2js';
import * as z from 'zod/mini';
import { HttpError } from '../http/errors.ts';
import { streamEvents } from '../http/event-stream.ts';
import type { RequestContext } from '../http/request-context.ts';
import { whileAllowed } from '../http/rights.ts';
import { sortKeyOf } from '../objects/sort-key.ts';
import { collectionOf, finishedAtOf, getWorkflow, type StoredObject } from '../objects/store.ts';
import { queryCount, queryFlag, streamResponses, text, type Routes } from './schemas.ts';

const logQuery = z.object({
  /** A pod's name, or the id of its node. */
  podName: text,
  grep: z.optional(z.string().check(z.maxLength(1000))),
  selector: text,
  /** As for a watch of workflows. */
  endOnOutage: queryFlag,
  'logOptions.container': text,
  'logOptions.follow': queryFlag,
  'logOptions.tailLines': queryCount,
  'logOptions.previous': text,
  'logOptions.timestamps': text,
  'logOptions.limitBytes': text,
  'logOptions.sinceSeconds': text,
  'logOptions.sinceTime': text,
  'logOptions.sinceTime.seconds': z.optional(z.string().check(z.regex(/^\d{1,11}$/))),
});
type Query = z.output<typeof logQuery>;

interface LogSink {
  open(): void;
  send(line: { readonly content: string; readonly podName: string }): Promise<void>;
}

export function addLogRoutes(routes: Routes): void {
  const response = streamResponses(z.object({ content: z.string(), podName: z.string() }));
  routes.route({
    method: 'GET',
    url: '/api/v1/workflows/:namespace/:name/log',
    schema: {
      operationId: 'WorkflowLogs',
      summary: "Streams the logs of a workflow's pods",
      querystring: logQuery,
      response,
    },
    handler: ({ context, query }, reply) => streamEvents(reply, (events) => sendLogs(context, query, events)),
  });
  routes.route({
    method: 'GET',
    url: '/api/v1/workflows/:namespace/:name/:podName/log',
    schema: {
      operationId: 'PodLogs',
      summary: "Streams one pod's log",
      params: z.object({ namespace: z.string(), name: z.string(), podName: z.string() }),
      querystring: z.omit(logQuery, { podName: true }),
      response,
    },
    handler: ({ context, query, params: { podName } }, reply) =>
      streamEvents(reply, (events) => sendLogs(context, { ...query, podName }, events)),
  });
}

const longestLine = 64 * 1024;
const followedAtOnce = 50;

export async function sendLogs(given: RequestContext, query: Query, events: LogSink): Promise<void> {
  const right = { verb: 'get', resource: 'pods', subresource: 'log' };
  const context = query.endOnOutage ? whileAllowed(given, right) : given;
  const { client, signal } = context;
  const { target, object } = await getWorkflow(context);
  const pods = await collectionOf(context, 'Pod', 'v1');
  const labelSelector = [`${workflowLabel}=${target.name}`, query.selector].filter(Boolean).join(',');
  const follows = query['logOptions.follow'] === true && !finishedAtOf(object);
  const sendPodLog = podLogSender(context, { pods, query, events });
  const readers = new Semaphore(follows ? followedAtOnce : 1);
  const started = new Map<string | undefined, Promise<void>>();
  const failure = new AbortController();
  const fail = (error: unknown): void => failure.abort(error);
  const startReading = (candidates: readonly KubeObject[]): void => {
    for (const { metadata } of podsToRead(candidates, query)) {
      const { name = '', uid } = metadata;
      if (!started.has(uid))
        started.set(uid, readers.run(() => sendPodLog(name), [signal, failure.signal]).catch(fail));
    }
  };

  if (follows) {
    // A log may stay silent for long, so permission to read it is tested before the status 200 is sent.
    await client
      .log({ ...pods, name: target.name }, { signal, container: 'main', tailLines: 0 })
      .next()
      .catch((error: unknown) => {
        if (!hasStatus(error, 400, 404)) throw error;
      });
    events.open();
    const ended = new AbortController();
    const watching = AbortSignal.any([signal, failure.signal, ended.signal]);
    const watchPods = async (): Promise<void> => {
      for await (const event of client.track(pods, { signal: watching, labelSelector }))
        startReading(event.type === 'listed' ? event.objects : [event.object]);
    };
    const finished = untilFinished(context, { target, object }, watching);
    await Promise.race([watchPods(), finished]).finally(() => ended.abort());
  }
  startReading((await client.list(pods, { signal, labelSelector })).items);
  await Promise.all(started.values());
  failure.signal.throwIfAborted();
}

/** The pods in which the container has started, oldest first. */
function podsToRead(pods: readonly KubeObject[], query: Query): KubeObject[] {
  const { podName } = query;
  const isChosen = ({ metadata }: KubeObject): boolean =>
    !podName || podName === metadata.name || podName === metadata.annotations?.[nodeIdAnnotation];
  return pods
    .filter((pod) => isChosen(pod) && hasStarted(pod, containerOf(query)))
    .sort((a, b) => byCodePoint(sortKeyOf(a).created, sortKeyOf(b).created));
}

function containerOf(query: Query): string {
  return query['logOptions.container'] || 'main';
}

/** An init container runs while its pod is Pending. After one has failed, the others never start. */
function hasStarted(pod: KubeObject, container: string): boolean {
  const status = ['initContainerStatuses', 'containerStatuses']
    .flatMap((field) => listAt(pod, 'status', field))
    .find((each) => textAt(each, 'name') === container);
  if (status === undefined) return statusOf(pod).phase !== 'Pending';
  return !valueAt(status, 'state', 'waiting') || Boolean(valueAt(status, 'lastState', 'terminated'));
}

async function untilFinished(
  { client }: RequestContext,
  { target, object }: StoredObject,
  signal: AbortSignal,
): Promise<void> {
  for await (const state of client.follow(target, { signal, from: object }))
    if (state === undefined || finishedAtOf(state)) return;
}

function podLogSender(
  { client, signal }: RequestContext,
  { pods, query, events }: { pods: Collection; query: Query; events: LogSink },
): (podName: string) => Promise<void> {
  const pattern = patternOf(query.grep);
  const since = query['logOptions.sinceTime.seconds'];
  const options = {
    signal,
    container: containerOf(query),
    follow: query['logOptions.follow'],
    tailLines: query['logOptions.tailLines'],
    query: {
      previous: query['logOptions.previous'],
      timestamps: query['logOptions.timestamps'],
      limitBytes: query['logOptions.limitBytes'],
      sinceSeconds: query['logOptions.sinceSeconds'],
      sinceTime:
        since === undefined ? query['logOptions.sinceTime'] : new Date(Number(since) * 1000).toISOString(),
    },
  };
  return async (podName) => {
    try {
      for await (const content of linesOf(client.log({ ...pods, name: podName }, options)))
        if (pattern?.matcher(content).find() ?? true) await events.send({ content, podName });
    } catch (error) {
      // Among many pods, one may be gone by now, or have no such container.
      if (!hasStatus(error, 404) && (query.podName || !hasStatus(error, 400))) throw error;
    }
  };
}

function patternOf(grep: string | undefined): RE2JS | undefined {
  try {
    return grep ? RE2JS.compile(grep) : undefined;
  } catch (error) {
    throw new HttpError(400, `grep: ${messageOf(error)}`);
  }
}

/** A line past the limit comes in pieces, so that a log without line breaks does not pile up here. */
async function* linesOf(pieces: AsyncIterable<string>): AsyncGenerator<string> {
  let rest = '';
  for await (const piece of pieces) {
    const lines = (rest + piece).split('\n');
    rest = (lines.at(-1)?.length ?? 0) > longestLine ? '' : (lines.pop() ?? '');
    yield* lines;
  }
  if (rest !== '') yield rest;
}
