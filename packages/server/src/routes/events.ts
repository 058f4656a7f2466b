import { randomUUID } from 'node:crypto';
import * as z from 'zod/mini';
import { bindingKind, dispatch } from '../events/dispatch.ts';
import { HttpError } from '../http/errors.ts';
import { parseBody } from '../http/json.ts';
import { FieldMask } from '../objects/fields.ts';
import { listPage } from '../objects/list.ts';
import { collectionOf } from '../objects/store.ts';
import { empty, kubernetesObject, listOf, listOptions, responses, type Routes } from './schemas.ts';

export const eventsUrl = '/api/v1/events/:namespace/:discriminator';

export function addEventRoutes(routes: Routes): void {
  routes.route({
    method: 'POST',
    url: eventsUrl,
    // The body has no schema, so that any JSON arrives as it was sent, nulls included.
    schema: {
      operationId: 'ReceiveEvent',
      summary: 'Submits a workflow for each WorkflowEventBinding that selects the JSON in the body',
      params: z.object({ namespace: z.string(), discriminator: z.string() }),
      response: responses(empty),
    },
    async handler({ context, params, body, raw }) {
      if (params.namespace === '') throw new HttpError(400, 'an event needs a namespace');
      const metadata = Object.fromEntries(
        Object.entries(raw.headersDistinct).flatMap(([name, values = []]) =>
          name.startsWith('x-') ? [[name, values]] : [],
        ),
      );
      await dispatch(context, {
        ...params,
        metadata,
        payload: parseBody(body),
        now: Date.now(),
        seed: randomUUID(),
      });
      return {};
    },
  });
  routes.route({
    method: 'GET',
    url: '/api/v1/workflow-event-bindings/:namespace',
    schema: {
      operationId: 'ListWorkflowEventBindings',
      summary: 'Lists WorkflowEventBindings, newest first',
      querystring: z.object(listOptions),
      response: responses(listOf(kubernetesObject)),
    },
    handler: async ({ context, query }) =>
      listPage(context, {
        collection: await collectionOf(context, bindingKind),
        labelSelector: query['listOptions.labelSelector'],
        fieldSelector: query['listOptions.fieldSelector'],
        fields: new FieldMask(),
        limit: query['listOptions.limit'],
        continueToken: query['listOptions.continue'],
        matches: () => true,
      }),
  });
}
