import { textAt } from '@belay/core';
import * as z from 'zod/mini';
import { Refusal } from '../refusals.ts';
import { route, streamRoute, type Context, type Route } from '../route.ts';
import type { EventStream } from '../stream.ts';
import { Fields } from '../workflows/fields.ts';
import { list } from '../workflows/listing.ts';
import { allOf, nameOf, ofThisInstance, workflowOf } from '../workflows/store.ts';
import { listOf, paging, queryFlag, queryTime, selectors, text, workflow } from './shapes.ts';

const nameTests = {
  Exact: (name: string, given: string) => name === given,
  Contains: (name: string, given: string) => name.includes(given),
  Prefix: (name: string, given: string) => name.startsWith(given),
  NotEquals: (name: string, given: string) => name !== given,
};

const listQuery = z.object({
  ...selectors,
  ...paging,
  fields: text,
  nameFilter: z.optional(z.enum(['', 'Exact', 'Contains', 'Prefix', 'NotEquals'])),
  createdAfter: queryTime,
  finishedBefore: queryTime,
});

const watchQuery = z.object({
  ...selectors,
  'listOptions.resourceVersion': text,
  fields: text,
  /** For a client that would rather know. Otherwise the stream outlasts an outage, and `argo wait` with it. */
  endOnOutage: queryFlag,
});

export const readingRoutes: readonly Route[] = [
  route(
    {
      method: 'GET',
      path: '/api/v1/workflows/{namespace}',
      operationId: 'ListWorkflows',
      summary: 'Lists workflows, newest first',
      input: listQuery,
      output: listOf(workflow),
    },
    async (context, query) => {
      const { name, rest } = splitSelector(query['listOptions.fieldSelector']);
      const nameFilter = query.nameFilter || 'Exact';
      return list(context, {
        collection: await allOf(context, 'Workflow'),
        labelSelector: ofThisInstance(context, query['listOptions.labelSelector']),
        fieldSelector: nameFilter === 'Exact' ? withName(rest, name) : rest,
        fields: new Fields(query.fields, 'items.'),
        limit: query['listOptions.limit'],
        after: query['listOptions.continue'],
        finishedBefore: query.finishedBefore,
        matches: (place) =>
          (name === undefined || nameTests[nameFilter](place.name, name)) &&
          Date.parse(place.created) > (query.createdAfter ?? 0),
      });
    },
  ),
  route(
    {
      method: 'GET',
      path: '/api/v1/workflows/{namespace}/{name}',
      operationId: 'GetWorkflow',
      summary: 'Gets a workflow; @latest is the newest',
      input: z.object({ fields: text, uid: text }),
      output: workflow,
    },
    async (context, { fields, uid }) => {
      const { object } = await workflowOf(context);
      if (uid && uid !== textAt(object, 'metadata', 'uid'))
        throw new Refusal(404, 'the workflow of that name has another uid');
      return new Fields(fields).of(object);
    },
  ),
  streamRoute(
    {
      method: 'GET',
      path: '/api/v1/workflow-events/{namespace}',
      operationId: 'WatchWorkflows',
      summary: 'Streams changes to workflows. Without a resourceVersion, those that exist come first',
      input: watchQuery,
      output: z.object({ type: z.enum(['ADDED', 'MODIFIED', 'DELETED']), object: workflow }),
    },
    watch,
  ),
];

async function watch(
  context: Context,
  query: z.output<typeof watchQuery>,
  events: EventStream,
): Promise<void> {
  const { client, signal } = context;
  const { name, rest } = splitSelector(query['listOptions.fieldSelector']);
  const collection = await allOf(context, 'Workflow');
  const options = {
    signal,
    labelSelector: ofThisInstance(context, query['listOptions.labelSelector']),
    fieldSelector: withName(rest, name && (await nameOf({ ...context, name }))),
  };
  const fields = new Fields(query.fields, 'result.object.');
  let version = query['listOptions.resourceVersion'];
  if (!version || version === '0') {
    for await (const page of client.pages(collection, options)) {
      // `argo wait` would wait for ever on a name that is mistyped.
      if (name !== undefined && page.items.length === 0) await workflowOf({ ...context, name });
      for (const object of page.items) await events.send({ type: 'ADDED', object: await fields.of(object) });
      version = page.version;
    }
  }
  for await (const { type, object } of client.watch(collection, {
    ...options,
    version: version ?? '0',
    onOpen: () => events.open(),
    onRetry: (error) => {
      if (query.endOnOutage) throw error;
    },
  })) {
    if (type !== 'BOOKMARK') await events.send({ type, object: await fields.of(object) });
  }
}

/** Takes the name out of a field selector, and what is only a hint to Argo's archive. */
function splitSelector(selector = ''): { name: string | undefined; rest: string } {
  const terms = selector
    .split(',')
    .filter((term) => term !== '' && !term.startsWith('ext.showRemainingItemCount'));
  const naming = terms.find((term) => term.startsWith('metadata.name='));
  return { name: naming?.replace(/^[^=]*==?/, ''), rest: terms.filter((term) => term !== naming).join(',') };
}

function withName(selector: string, name: string | undefined): string {
  return [selector, name !== undefined && `metadata.name=${name}`].filter(Boolean).join(',');
}
