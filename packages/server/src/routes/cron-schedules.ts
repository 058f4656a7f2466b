// CronWorkflows as the dashboard shows them. Argo's routes in templates.ts give the objects themselves, and change them.
import { setImmediate } from 'node:timers/promises';
import { listAt, localZone, numberAt, statusOf, textAt, valueAt, type KubeObject } from '@belay/core';
import { forecastCron, timestamp } from '@belay/workflow';
import * as z from 'zod/mini';
import { isController } from '../http/host-program.ts';
import type { RequestContext } from '../http/request-context.ts';
import { collectionOf, getObject, withInstanceSelector } from '../objects/store.ts';
import { responses, text, type Routes } from './schemas.ts';

const cronWorkflow = z.object({
  namespace: text,
  name: text,
  uid: text,
  generation: z.optional(z.number()),
  state: z.enum(['Active', 'Suspended', 'Stopped', 'Invalid']),
  schedules: z.array(z.string()),
  zone: z.string(),
  /** Whether its times are in the controller's zone, which this server does not know, and takes for UTC. */
  isZoneAssumed: z.boolean(),
  nextRuns: z.array(z.string()),
  suspend: z.boolean(),
  concurrencyPolicy: z.string(),
  when: text,
  stopExpression: text,
  lastScheduled: text,
  active: z.int(),
  succeeded: z.number(),
  failed: z.number(),
  problems: z.array(z.string()),
});
type CronWorkflow = z.output<typeof cronWorkflow>;
const list = z.object({ cronWorkflows: z.array(cronWorkflow), warnings: z.array(z.string()) });

const [mostListed, mostRuns] = [500, 10];

export function addCronScheduleRoutes(routes: Routes): void {
  routes.route({
    method: 'GET',
    url: '/belay/v1/cron-workflows/:namespace',
    schema: {
      operationId: 'ListCronSchedules',
      summary: 'Lists CronWorkflows by name, each with its next run',
      querystring: z.object({ nameContains: text }),
      response: responses(list),
    },
    handler: ({ context, query }) => listSchedules(context, query.nameContains?.toLowerCase() ?? ''),
  });
  routes.route({
    method: 'GET',
    url: '/belay/v1/cron-workflows/:namespace/:name',
    schema: {
      operationId: 'GetCronSchedule',
      summary: `Gets a CronWorkflow's state and its next ${mostRuns} runs`,
      response: responses(cronWorkflow),
    },
    handler: async ({ context }) =>
      describe(context, (await getObject(context, 'CronWorkflow')).object, mostRuns),
  });
}

async function listSchedules(context: RequestContext, part: string): Promise<z.output<typeof list>> {
  const { client, signal } = context;
  const cronWorkflows: CronWorkflow[] = [];
  const options = { signal, labelSelector: withInstanceSelector(context), pageSize: 200 };
  for await (const { items } of client.pages(await collectionOf(context, 'CronWorkflow'), options)) {
    for (const object of items.filter(({ metadata }) => metadata.name?.includes(part))) {
      if (cronWorkflows.length === mostListed)
        return {
          cronWorkflows,
          warnings: [`Only the first ${mostListed} are shown. Filter by name or by namespace.`],
        };
      cronWorkflows.push(describe(context, object, 1));
      // A rare date takes a while to find, and the controller has other work too.
      await setImmediate();
    }
  }
  return { cronWorkflows, warnings: [] };
}

function describe(context: RequestContext, object: KubeObject, runs: number): CronWorkflow {
  const { metadata, spec, status } = object;
  const clock = { now: Date.now(), localZone: isController(context) ? localZone() : 'UTC' };
  const { state, problem, zone, usesLocalZone, nextTimes } = forecastCron(object, clock, runs);
  // A SpecError is left out: it may be about an earlier spec, and `problem` is about this one.
  const conditions = (statusOf(object).conditions ?? []).filter(({ type }) => type !== 'SpecError');
  return {
    namespace: metadata.namespace,
    name: metadata.name,
    uid: metadata.uid,
    generation: numberAt(object, 'metadata', 'generation'),
    state,
    schedules: [valueAt(spec, 'schedule'), ...listAt(spec, 'schedules')].flatMap(
      (each) => textAt(each) || [],
    ),
    zone,
    isZoneAssumed: usesLocalZone && !isController(context),
    nextRuns: nextTimes.map((time) => timestamp(time)),
    suspend: valueAt(spec, 'suspend') === true,
    concurrencyPolicy: textAt(spec, 'concurrencyPolicy') || 'Allow',
    when: textAt(spec, 'when'),
    stopExpression: textAt(spec, 'stopStrategy', 'expression'),
    lastScheduled: textAt(status, 'lastScheduledTime'),
    active: listAt(status, 'active').length,
    succeeded: numberAt(status, 'succeeded') ?? 0,
    failed: numberAt(status, 'failed') ?? 0,
    problems: [problem, ...conditions.map(({ message }) => message)].flatMap((each) => each || []),
  };
}
