import { objectAt, type JsonObject } from '@belay/core';
import { hasStatus, uidOf } from '@belay/kube';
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
      if (uid && uid !== uidOf(object)) throw new Refusal(404, 'the workflow of that name has another uid');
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
  /** By uid, enough of each to tell of its deletion if that event is missed. */
  const known = new Map<string | undefined, JsonObject>();
  const tell = async (type: string, object: JsonObject): Promise<void> => {
    const { uid, name: own, namespace } = objectAt(object, 'metadata') ?? {};
    if (type === 'DELETED') known.delete(uidOf(object));
    else known.set(uidOf(object), { metadata: { uid, name: own, namespace } });
    await events.send({ type, object: await fields.of(object) });
  };
  const catchUp = async (): Promise<string> => {
    const missing = new Map(known);
    let version: string | undefined;
    for await (const page of client.pages(collection, options)) {
      for (const object of page.items)
        await tell(missing.delete(uidOf(object)) ? 'MODIFIED' : 'ADDED', object);
      version = page.version;
    }
    for (const object of missing.values()) await tell('DELETED', object);
    // `argo wait` would wait for ever on a name that is mistyped.
    if (name !== undefined && known.size === 0) await workflowOf({ ...context, name });
    return version ?? '0';
  };
  const onRetry = (error: unknown): void => {
    if (query.endOnOutage) throw error;
  };

  const asked = query['listOptions.resourceVersion'];
  const given = asked && asked !== '0' ? asked : undefined;
  for (;;) {
    const version = given ?? (await catchUp());
    try {
      for await (const { type, object } of client.watch(collection, {
        ...options,
        version,
        onRetry,
        onOpen: () => events.open(),
      }))
        if (type !== 'BOOKMARK') await tell(type, object);
    } catch (error) {
      // A server that restarts forgets its events. A client that made its own list has to make it again.
      if (!hasStatus(error, 410) || given !== undefined) throw error;
    }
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
