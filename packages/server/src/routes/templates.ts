import * as z from 'zod/mini';
import { nothing, route, type Route } from '../route.ts';
import { Fields } from '../workflows/fields.ts';
import { list } from '../workflows/listing.ts';
import { allOf, expectThisInstance, ofThisInstance } from '../workflows/store.ts';
import { anObject, listOf, paging, selectors, text } from './shapes.ts';

export const templateRoutes: readonly Route[] = [
  ...routesOf('WorkflowTemplate', '/api/v1/workflow-templates/{namespace}'),
  ...routesOf('ClusterWorkflowTemplate', '/api/v1/cluster-workflow-templates'),
  ...routesOf('CronWorkflow', '/api/v1/cron-workflows/{namespace}'),
];

/** A template serves every controller, so only a CronWorkflow has to have the instance id. */
function routesOf(kind: string, path: string): Route[] {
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
      async (context) => {
        const object = await context.client.get(
          { ...(await allOf(context, kind)), name: context.name },
          { signal: context.signal },
        );
        if (isRun) expectThisInstance(context, object);
        return object;
      },
    ),
  ];
}
