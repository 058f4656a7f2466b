import type { Filter } from '@belay/archive';
import { overlay, parseSelector, type JsonObject, type KubeObject } from '@belay/core';
import { hasStatus } from '@belay/kube';
import { compressNodes, decompressNodes, retried, type RetryOptions } from '@belay/workflow';
import * as z from 'zod/mini';
import { archiveOf, authorize, exactly, getArchived } from '../archive/access.ts';
import { filterOf, fromArchiveToken, readArchived, toArchiveToken } from '../archive/list.ts';
import { HttpError } from '../http/errors.ts';
import type { RequestContext } from '../http/request-context.ts';
import { FieldMask } from '../objects/fields.ts';
import { collectionOf } from '../objects/store.ts';
import { deletePods, retryBody } from './actions.ts';
import * as schemas from './schemas.ts';
import { resubmit, resubmitBody } from './submission.ts';

const { responses, text, workflow } = schemas;

const url = '/api/v1/archived-workflows';
const params = z.object({ uid: z.string() });
/** They stand in for an empty uid. */
const named = { namespace: text, name: text };
const listQuery = z.object({
  ...schemas.listOptions,
  namespace: text,
  namePrefix: text,
  nameFilter: schemas.nameFilter,
  fields: text,
});
const labelList = responses(z.object({ items: z.array(z.string()) }));

export function addArchiveRoutes(routes: schemas.Routes): void {
  routes.route({
    method: 'GET',
    url,
    schema: {
      operationId: 'ListArchivedWorkflows',
      summary: 'Lists archived workflows without their nodes, the latest to start first',
      querystring: listQuery,
      response: responses(schemas.listOf(workflow)),
    },
    handler: ({ context, query }) => list(context, query),
  });
  routes.route({
    method: 'GET',
    url: `${url}/:uid`,
    schema: {
      operationId: 'GetArchivedWorkflow',
      summary: 'Gets an archived workflow',
      params,
      querystring: z.object(named),
      response: responses(workflow),
    },
    handler: ({ context, query, params: { uid } }) => getArchived(context, { ...query, uid }),
  });
  routes.route({
    method: 'DELETE',
    url: `${url}/:uid`,
    schema: {
      operationId: 'DeleteArchivedWorkflow',
      summary: 'Deletes a workflow from the archive',
      params,
      querystring: z.object(named),
      response: responses(schemas.empty),
    },
    async handler({ context, query, params: { uid } }) {
      const { metadata } = await getArchived(context, { ...query, uid });
      await authorize(context, 'delete', metadata);
      await archiveOf(context).delete({ uid: metadata.uid ?? uid });
      return {};
    },
  });
  routes.route({
    method: 'PUT',
    url: `${url}/:uid/resubmit`,
    schema: {
      operationId: 'ResubmitArchivedWorkflow',
      summary: 'Creates a copy of an archived workflow',
      params,
      body: z.extend(resubmitBody, named),
      response: responses(workflow),
    },
    async handler({ context, body, params: { uid } }) {
      const original = await getArchived(context, { ...body, uid });
      return resubmit(
        { ...context, namespace: body.namespace || original.metadata.namespace },
        original,
        body,
      );
    },
  });
  routes.route({
    method: 'PUT',
    url: `${url}/:uid/retry`,
    schema: {
      operationId: 'RetryArchivedWorkflow',
      summary: 'Creates an archived workflow again, to run from where it failed',
      params,
      body: z.extend(retryBody, named),
      response: responses(workflow),
    },
    async handler({ context, body, params: { uid } }) {
      const original = await getArchived(context, { ...body, uid });
      return retry({ ...context, namespace: original.metadata.namespace }, original, body);
    },
  });
  addLabelRoutes(routes);
}

function addLabelRoutes(routes: schemas.Routes): void {
  const labels = async (
    context: RequestContext,
    namespace: string | undefined,
    key?: string,
  ): Promise<JsonObject> => {
    const filter = { namespace: exactly(namespace) };
    await authorizeList(context, filter);
    return { items: await archiveOf(context).labels(filter, key) };
  };
  routes.route({
    method: 'GET',
    url: `${url}-label-keys`,
    schema: {
      operationId: 'ListArchivedWorkflowLabelKeys',
      summary: "Lists the keys of archived workflows' labels",
      querystring: z.object({ namespace: text }),
      response: labelList,
    },
    handler: ({ context, query }) => labels(context, query.namespace),
  });
  routes.route({
    method: 'GET',
    url: `${url}-label-values`,
    schema: {
      operationId: 'ListArchivedWorkflowLabelValues',
      summary: 'Lists the values of the one key in the label selector',
      querystring: z.object({ namespace: text, 'listOptions.labelSelector': text }),
      response: labelList,
    },
    async handler({ context, query }) {
      const [first, ...others] = parseSelector(query['listOptions.labelSelector'] ?? '');
      if (first?.operator !== 'Exists' || others.length > 0)
        throw new HttpError(
          400,
          'only allow 1 labelRequirement',
          "Give a label's key as listOptions.labelSelector.",
        );
      return labels(context, query.namespace, first.key);
    },
  });
}

/** The archive of a server that is about one namespace has no other. */
function authorizeList(context: RequestContext, { namespace = [] }: Filter): Promise<void> {
  const only = namespace.find(({ operator }) => operator === 'Exact')?.value;
  return authorize(context, 'list', { namespace: only || context.settings.namespace });
}

async function list(context: RequestContext, query: z.output<typeof listQuery>): Promise<JsonObject> {
  const { namespace, nameFilter, namePrefix } = query;
  const {
    'listOptions.fieldSelector': fieldSelector,
    'listOptions.limit': limit = 0,
    'listOptions.continue': token,
  } = query;
  const filter = filterOf({
    namespace,
    nameFilter,
    fieldSelector,
    labelSelector: query['listOptions.labelSelector'],
  });
  await authorizeList(context, filter);
  const { name = [] } = filter;
  // Argo's CLI looks a name up in this way, and would get, retry or delete a workflow whose name only starts with it.
  const operator = nameFilter === 'Exact' && name.length === 0 ? 'Exact' : 'Prefix';
  const request = {
    ...filter,
    name: namePrefix ? [...name, { operator, value: namePrefix } as const] : name,
    orderBy: 'started',
    after: token ? fromArchiveToken(token) : undefined,
  } as const;
  const found = await readArchived(context, request, {
    limit: limit && limit + 1,
    fields: new FieldMask(query.fields, 'items.'),
  });
  const page = found.slice(0, limit || undefined);
  const after = found.length > page.length ? page.at(-1)?.position : undefined;
  const counts = /(^|,)ext\.showRemainingItemCount=true/.test(fieldSelector ?? '');
  const remainingItemCount = counts
    ? after
      ? await archiveOf(context).count({ ...request, after })
      : 0
    : undefined;
  return {
    metadata: { continue: after && toArchiveToken(after), remainingItemCount },
    items: page.map(({ item }) => item),
  };
}

async function retry(
  context: RequestContext,
  original: KubeObject,
  options: RetryOptions,
): Promise<JsonObject> {
  const { client, signal } = context;
  const { name = '' } = original.metadata;
  const workflows = await collectionOf(context, 'Workflow');
  const exists = new HttpError(409, 'Workflow already exists on cluster, use argo retry {name} instead');
  if (await client.find({ ...workflows, name }, { signal })) throw exists;
  const { workflow: reset, dropped } = retried(original, options, Date.now());
  await deletePods(context, original, dropped);
  const ofOldObject = [
    'uid',
    'resourceVersion',
    'creationTimestamp',
    'generation',
    'deletionTimestamp',
    'deletionGracePeriodSeconds',
  ];
  const document = overlay(reset, {
    metadata: Object.fromEntries(ofOldObject.map((field) => [field, null])),
  });
  try {
    return await decompressNodes(
      await client.create(workflows, await compressNodes(document), { signal, once: true }),
    );
  } catch (error) {
    throw hasStatus(error, 409) ? exists : error;
  }
}
