import { textAt, type JsonObject } from '@belay/core';
import { uidOf, type WriteOptions } from '@belay/kube';
import * as z from 'zod/mini';
import { nothing, route, type Context, type Route } from '../route.ts';
import { checkTemplate, marked } from '../workflows/admission.ts';
import { Fields } from '../workflows/fields.ts';
import { list } from '../workflows/listing.ts';
import { allOf, existing, ofThisInstance } from '../workflows/store.ts';
import { anObject, listOf, paging, selectors, text, texts } from './shapes.ts';

const paths = {
  WorkflowTemplate: '/api/v1/workflow-templates/{namespace}',
  ClusterWorkflowTemplate: '/api/v1/cluster-workflow-templates',
  CronWorkflow: '/api/v1/cron-workflows/{namespace}',
};

export const templateRoutes: readonly Route[] = [
  ...Object.entries(paths).flatMap(([kind, path]) => [...reading(kind, path), ...writing(kind, path)]),
  ...['Suspend', 'Resume'].map((verb) =>
    route(
      {
        method: 'PUT',
        path: `${paths.CronWorkflow}/{name}/${verb.toLowerCase()}`,
        operationId: `${verb}CronWorkflow`,
        summary: `${verb}s its schedule`,
        input: nothing,
        output: anObject,
      },
      async (context) => {
        const { target, object } = await existing(context, 'CronWorkflow');
        const patch = { metadata: { uid: uidOf(object) }, spec: { suspend: verb === 'Suspend' } };
        return context.client.patch(target, 'merge', patch, { signal: context.signal });
      },
    ),
  ),
];

function reading(kind: string, path: string): Route[] {
  const isRun = kind === 'CronWorkflow';
  const input = z.object({ ...selectors, ...paging, namePattern: text, fields: text });
  return [
    route(
      {
        method: 'GET',
        path,
        operationId: `List${kind}s`,
        summary: `Lists ${kind}s, newest first`,
        input,
        output: listOf(anObject),
      },
      async (context, query) => {
        const labelSelector = query['listOptions.labelSelector'];
        return list(context, {
          collection: await allOf(context, kind),
          labelSelector: isRun ? ofThisInstance(context, labelSelector) : labelSelector,
          fieldSelector: query['listOptions.fieldSelector'],
          fields: new Fields(query.fields, 'items.'),
          limit: query['listOptions.limit'],
          after: query['listOptions.continue'],
          matches: ({ name }) => name.includes(query.namePattern ?? ''),
        });
      },
    ),
    route(
      {
        method: 'GET',
        path: `${path}/{name}`,
        operationId: `Get${kind}`,
        summary: `Gets a ${kind}`,
        input: nothing,
        output: anObject,
      },
      async (context) => (await existing(context, kind)).object,
    ),
  ];
}

function writing(kind: string, path: string): Route[] {
  const createOptions = z.optional(z.object({ dryRun: texts }));
  const input =
    kind === 'CronWorkflow'
      ? z.object({ cronWorkflow: anObject, createOptions })
      : z.object({ template: anObject, createOptions });
  type Body = z.output<typeof input>;
  const admit = async (context: Context, body: Body, strict = false): Promise<JsonObject> => {
    const document = await marked(context, 'template' in body ? body.template : body.cronWorkflow, kind);
    await checkTemplate(context, document, strict);
    return document;
  };
  const optionsOf = ({ signal }: Context, body: Body): WriteOptions => ({
    signal,
    once: true,
    query: { dryRun: body.createOptions?.dryRun?.length ? 'All' : undefined },
  });
  const [one, shapes] = [`${path}/{name}`, { input, output: anObject }];
  return [
    route<Body>(
      {
        method: 'POST',
        path: `${path}/lint`,
        operationId: `Lint${kind}`,
        summary: `Checks a ${kind}`,
        ...shapes,
      },
      (context, body) => admit(context, body, true),
    ),
    route<Body>(
      {
        method: 'POST',
        path,
        operationId: `Create${kind}`,
        summary: `Checks a ${kind} and creates it`,
        ...shapes,
      },
      async (context, body) => {
        const document = await admit(context, body);
        return context.client.create(await allOf(context, kind), document, optionsOf(context, body));
      },
    ),
    route<Body>(
      {
        method: 'PUT',
        path: one,
        operationId: `Update${kind}`,
        summary: `Checks a ${kind}, and replaces the version that it names`,
        ...shapes,
      },
      async (context, body) => {
        const given = await admit(context, body);
        // Argo's CLI leaves the name out of the path.
        const name = context.name || (textAt(given, 'metadata', 'name') ?? '');
        const { target, object } = await existing(context, kind, name);
        // A CronWorkflow's status is what keeps it from firing twice.
        const document = { ...given, status: object.status };
        return context.client.replace(target, document, optionsOf(context, body));
      },
    ),
    route(
      {
        method: 'DELETE',
        path: one,
        operationId: `Delete${kind}`,
        summary: `Deletes a ${kind}`,
        input: z.object({ 'deleteOptions.dryRun': text, 'deleteOptions.propagationPolicy': text }),
        output: nothing,
      },
      async (context, query) => {
        const { target, object } = await existing(context, kind);
        const dryRun = query['deleteOptions.dryRun'] ? ['All'] : undefined;
        const propagationPolicy = query['deleteOptions.propagationPolicy'] || undefined;
        await context.client.delete(
          target,
          { preconditions: { uid: uidOf(object) }, dryRun, propagationPolicy },
          { signal: context.signal },
        );
        return {};
      },
    ),
  ];
}
