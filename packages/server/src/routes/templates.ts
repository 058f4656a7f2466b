import { metadataOf, type JsonObject } from '@belay/core';
import type { WriteOptions } from '@belay/kube';
import * as z from 'zod/mini';
import { withActor } from '../auth/attribution.ts';
import type { RequestContext } from '../http/request-context.ts';
import { checkTemplate, withServerMetadata } from '../objects/admission.ts';
import { FieldMask } from '../objects/fields.ts';
import { listPage } from '../objects/list.ts';
import { checkUid, collectionOf, getObject, withInstanceSelector } from '../objects/store.ts';
import {
  createOptions,
  empty,
  kubernetesObject,
  listOf,
  listOptions,
  precondition,
  responses,
  text,
  type Routes,
} from './schemas.ts';

const urls = {
  WorkflowTemplate: '/api/v1/workflow-templates/:namespace',
  ClusterWorkflowTemplate: '/api/v1/cluster-workflow-templates',
  CronWorkflow: '/api/v1/cron-workflows/:namespace',
};
const response = responses(kubernetesObject);

/** The routes of both kinds of template and of CronWorkflows. */
export function addTemplateRoutes(routes: Routes): void {
  for (const [kind, url] of Object.entries(urls)) {
    addReadRoutes(routes, kind, url);
    addWriteRoutes(routes, kind, url);
  }
  for (const verb of ['Suspend', 'Resume']) {
    routes.route({
      method: 'PUT',
      url: `${urls.CronWorkflow}/:name/${verb.toLowerCase()}`,
      schema: {
        operationId: `${verb}CronWorkflow`,
        summary: `${verb}s its schedule`,
        body: precondition,
        response,
      },
      async handler({ context, body }) {
        const { target, object } = await getObject(context, 'CronWorkflow');
        checkUid(object, body.uid);
        const patch = {
          metadata: { uid: object.metadata.uid },
          spec: { suspend: verb === 'Suspend' || null },
        };
        return context.client.patch(target, 'merge', patch, { signal: context.signal });
      },
    });
  }
}

function addReadRoutes(routes: Routes, kind: string, url: string): void {
  routes.route({
    method: 'GET',
    url,
    schema: {
      operationId: `List${kind}s`,
      summary: `Lists ${kind}s, newest first`,
      querystring: z.object({ ...listOptions, namePattern: text, fields: text }),
      response: responses(listOf(kubernetesObject)),
    },
    async handler({ context, query }) {
      const labelSelector = query['listOptions.labelSelector'];
      return listPage(context, {
        collection: await collectionOf(context, kind),
        labelSelector: kind === 'CronWorkflow' ? withInstanceSelector(context, labelSelector) : labelSelector,
        fieldSelector: query['listOptions.fieldSelector'],
        fields: new FieldMask(query.fields, 'items.'),
        limit: query['listOptions.limit'],
        continueToken: query['listOptions.continue'],
        matches: ({ name }) => name.includes(query.namePattern ?? ''),
      });
    },
  });
  routes.route({
    method: 'GET',
    url: `${url}/:name`,
    schema: { operationId: `Get${kind}`, summary: `Gets a ${kind}`, response },
    handler: async ({ context }) => (await getObject(context, kind)).object,
  });
}

const templateBody = z.object({ template: kubernetesObject, createOptions });
const cronWorkflowBody = z.object({ cronWorkflow: kubernetesObject, createOptions });

interface WriteRequest {
  readonly context: RequestContext;
  readonly body: z.output<typeof templateBody | typeof cronWorkflowBody>;
}

function addWriteRoutes(routes: Routes, kind: string, url: string): void {
  const schema = { body: kind === 'CronWorkflow' ? cronWorkflowBody : templateBody, response };
  const admit = async ({ context, body }: WriteRequest, strict = false): Promise<JsonObject> => {
    const given = 'template' in body ? body.template : body.cronWorkflow;
    const document = await withServerMetadata(context, given, kind);
    await checkTemplate(context, document, strict);
    return document;
  };
  routes.route({
    method: 'POST',
    url: `${url}/lint`,
    schema: { ...schema, operationId: `Lint${kind}`, summary: `Checks a ${kind}` },
    handler: (request) => admit(request, true),
  });
  routes.route({
    method: 'POST',
    url,
    schema: { ...schema, operationId: `Create${kind}`, summary: `Checks a ${kind} and creates it` },
    async handler(request) {
      const { context } = request;
      const document = await admit(request);
      return context.client.create(await collectionOf(context, kind), document, writeOptionsOf(request));
    },
  });
  routes.route({
    method: 'PUT',
    url: `${url}/:name`,
    schema: {
      ...schema,
      operationId: `Update${kind}`,
      summary: `Checks a ${kind}, and replaces the version that it names`,
    },
    async handler(request) {
      const { context } = request;
      const given = await admit(request);
      // Argo's CLI leaves the name out of the path.
      const name = context.name || (metadataOf(given).name ?? '');
      const { target, object } = await getObject(context, kind, name);
      const updated = withActor(given, 'Update', await context.caller.identity(context.signal));
      // The stored status is kept, since it stops a CronWorkflow from firing twice.
      return context.client.replace(target, { ...updated, status: object.status }, writeOptionsOf(request));
    },
  });
  routes.route({
    method: 'DELETE',
    url: `${url}/:name`,
    schema: {
      operationId: `Delete${kind}`,
      summary: `Deletes a ${kind}`,
      querystring: z.object({ 'deleteOptions.dryRun': text, 'deleteOptions.propagationPolicy': text }),
      response: responses(empty),
    },
    async handler({ context, query }) {
      const { target, object } = await getObject(context, kind);
      const dryRun = query['deleteOptions.dryRun'] ? ['All'] : undefined;
      const propagationPolicy = query['deleteOptions.propagationPolicy'] || undefined;
      const options = { preconditions: { uid: object.metadata.uid }, dryRun, propagationPolicy };
      await context.client.delete(target, options, { signal: context.signal });
      return {};
    },
  });
}

function writeOptionsOf({ context: { signal }, body }: WriteRequest): WriteOptions {
  return { signal, once: true, query: { dryRun: body.createOptions?.dryRun?.length ? 'All' : undefined } };
}
