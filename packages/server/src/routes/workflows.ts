import type { KubeObject } from '@belay/core';
import { hasStatus } from '@belay/kube';
import { archivingLabel } from '@belay/workflow';
import * as z from 'zod/mini';
import { archivedEntries, getLiveOrArchived } from '../archive/fall-back.ts';
import { streamEvents, type EventStream } from '../http/event-stream.ts';
import type { RequestContext } from '../http/request-context.ts';
import { whileAllowed } from '../http/rights.ts';
import { FieldMask } from '../objects/fields.ts';
import { listPage } from '../objects/list.ts';
import { collectionOf, getWorkflow, resolveWorkflowName, withInstanceSelector } from '../objects/store.ts';
import * as schemas from './schemas.ts';

const { queryFlag, queryTime, responses, text, workflow } = schemas;

const nameFilters = {
  Exact: (name: string, given: string) => name === given,
  Contains: (name: string, given: string) => name.includes(given),
  Prefix: (name: string, given: string) => name.startsWith(given),
  NotEquals: (name: string, given: string) => name !== given,
};

const listQuery = z.object({
  ...schemas.listOptions,
  fields: text,
  nameFilter: schemas.nameFilter,
  createdAfter: queryTime,
  finishedBefore: queryTime,
});

const watchQuery = z.object({
  ...schemas.selectors,
  'listOptions.resourceVersion': text,
  fields: text,
  /**
   * Ends the stream with an error when the API server is down, or the caller loses the right. By default it waits,
   * so that `argo wait` does.
   */
  endOnOutage: queryFlag,
});
type WatchQuery = z.output<typeof watchQuery>;
const watchEvent = z.object({ type: z.enum(['ADDED', 'MODIFIED', 'DELETED']), object: workflow });

/** The routes that list, get, watch and delete workflows. */
export function addWorkflowRoutes(routes: schemas.Routes): void {
  routes.route({
    method: 'GET',
    url: '/api/v1/workflows/:namespace',
    schema: {
      operationId: 'ListWorkflows',
      summary: 'Lists workflows, newest first',
      querystring: listQuery,
      response: responses(schemas.listOf(workflow)),
    },
    async handler({ context, query }, reply) {
      const { name, rest } = splitFieldSelector(query['listOptions.fieldSelector']);
      const nameFilter = query.nameFilter || 'Exact';
      const fields = new FieldMask(query.fields, 'items.');
      const selection = {
        ...query,
        fields,
        labelSelector: query['listOptions.labelSelector'],
        fieldSelector: query['listOptions.fieldSelector'],
      };
      const onOutage = (): void =>
        void reply.header('warning', '299 - "archived workflows are left out: the archive cannot be used"');
      return listPage(context, {
        collection: await collectionOf(context, 'Workflow'),
        labelSelector: withInstanceSelector(context, query['listOptions.labelSelector']),
        fieldSelector: nameFilter === 'Exact' ? withName(rest, name) : rest,
        fields,
        archived: archivedEntries(context, selection, onOutage),
        limit: query['listOptions.limit'],
        continueToken: query['listOptions.continue'],
        finishedBefore: query.finishedBefore,
        matches: (key) =>
          (name === undefined || nameFilters[nameFilter](key.name, name)) &&
          Date.parse(key.created) > (query.createdAfter ?? 0),
      });
    },
  });
  routes.route({
    method: 'GET',
    url: '/api/v1/workflows/:namespace/:name',
    schema: {
      operationId: 'GetWorkflow',
      summary: 'Gets a workflow; @latest is the newest',
      querystring: z.object({ fields: text, uid: text }),
      response: responses(workflow),
    },
    handler: async ({ context, query: { fields, uid } }) =>
      new FieldMask(fields).apply(await getLiveOrArchived(context, uid)),
  });
  routes.route({
    method: 'GET',
    url: '/api/v1/workflow-events/:namespace',
    schema: {
      operationId: 'WatchWorkflows',
      summary: 'Streams changes to workflows. Without a resourceVersion, those that exist come first',
      querystring: watchQuery,
      response: schemas.streamResponses(watchEvent),
    },
    handler: ({ context, query }, reply) => streamEvents(reply, (events) => watch(context, query, events)),
  });
  routes.route({
    method: 'DELETE',
    url: '/api/v1/workflows/:namespace/:name',
    schema: {
      operationId: 'DeleteWorkflow',
      summary: 'Deletes a workflow. With force, its finalizers go first',
      querystring: z.object({ force: queryFlag, 'deleteOptions.dryRun': text }),
      response: responses(schemas.empty),
    },
    async handler({ context, query }) {
      const { client, signal } = context;
      const { target, object } = await getWorkflow(context);
      const uid = object.metadata.uid;
      const dryRun = query['deleteOptions.dryRun'] ? ['All'] : undefined;
      if (query.force && !dryRun)
        await client.patch(target, 'merge', { metadata: { uid, finalizers: null } }, { signal });
      const options = { propagationPolicy: 'Background', preconditions: { uid }, dryRun };
      await client.delete(target, options, { signal });
      return {};
    },
  });
}

async function watch(context: RequestContext, query: WatchQuery, events: EventStream): Promise<void> {
  const { name, rest } = splitFieldSelector(query['listOptions.fieldSelector']);
  const right = { verb: 'watch', group: 'argoproj.io', resource: 'workflows', name };
  const { client, signal } = query.endOnOutage ? whileAllowed(context, right) : context;
  const collection = await collectionOf(context, 'Workflow');
  const options = {
    signal,
    labelSelector: withInstanceSelector(context, query['listOptions.labelSelector']),
    fieldSelector: withName(rest, name && (await resolveWorkflowName({ ...context, name }))),
  };
  const fields = new FieldMask(query.fields, 'result.object.');
  /** The workflows sent so far, by uid, so that a relist can report those that were deleted meanwhile. */
  const known = new Map<string | undefined, KubeObject>();
  const send = async (type: string, object: KubeObject): Promise<void> => {
    const { uid, name: own, namespace } = object.metadata;
    if (type === 'DELETED') known.delete(uid);
    else known.set(uid, { metadata: { uid, name: own, namespace } });
    await events.send({ type, object: await fields.apply(object) });
  };
  const relist = async (): Promise<string> => {
    const missing = new Map(known);
    let version: string | undefined;
    for await (const page of client.pages(collection, options)) {
      for (const object of page.items)
        await send(missing.delete(object.metadata.uid) ? 'MODIFIED' : 'ADDED', object);
      version = page.version;
    }
    for (const object of missing.values()) await send('DELETED', object);
    // `argo wait` would wait for ever on a name that is mistyped, or on a workflow that is only in the archive.
    if (name !== undefined && known.size === 0) {
      const object = await getLiveOrArchived({ ...context, name });
      if (object.metadata.labels?.[archivingLabel] === 'Persisted')
        await events.send({ type: 'ADDED', object: await fields.apply(object) });
    }
    return version ?? '0';
  };
  const onRetry = (error: unknown): void => {
    if (query.endOnOutage) throw error;
  };

  const asked = query['listOptions.resourceVersion'];
  const given = asked && asked !== '0' ? asked : undefined;
  for (;;) {
    const version = given ?? (await relist());
    const changes = client.watch(collection, { ...options, version, onRetry, onOpen: () => events.open() });
    try {
      for await (const { type, object } of changes) if (type !== 'BOOKMARK') await send(type, object);
    } catch (error) {
      // 410 means that the version has expired. A client that gave the version has to list again itself.
      if (!hasStatus(error, 410) || given !== undefined) throw error;
    }
  }
}

/** Separates the name from the other terms of a field selector, and drops a term that only Argo's archive knows. */
function splitFieldSelector(selector = ''): { name: string | undefined; rest: string } {
  const terms = selector
    .split(',')
    .filter((term) => term !== '' && !term.startsWith('ext.showRemainingItemCount'));
  const nameTerm = terms.find((term) => term.startsWith('metadata.name='));
  return {
    name: nameTerm?.replace(/^[^=]*==?/, ''),
    rest: terms.filter((term) => term !== nameTerm).join(','),
  };
}

function withName(selector: string, name: string | undefined): string {
  return [selector, name !== undefined && `metadata.name=${name}`].filter(Boolean).join(',');
}
