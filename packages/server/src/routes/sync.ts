// The routes of `argo sync`, for the limits of semaphores that are kept in ConfigMaps.
import { objectAt, textAt, type JsonObject } from '@belay/core';
import { hasStatus } from '@belay/kube';
import * as z from 'zod/mini';
import { HttpError } from '../http/errors.ts';
import type { RequestContext } from '../http/request-context.ts';
import { collectionOf, retryingConflicts } from '../objects/store.ts';
import { empty, responses, type Routes } from './schemas.ts';

const url = '/api/v1/sync/:namespace';
const params = z.object({ namespace: z.string(), key: z.string() });
/** Argo's clients send the name of an enum's value, or its number. */
const type = z.optional(
  z.literal(['CONFIGMAP', '0', 0], 'unsupported sync config type. Belay keeps limits only in ConfigMaps'),
);
const located = z.object({ type, cmName: z.string().check(z.minLength(1)) });
const positive = 'must be greater than zero';
const withLimit = z.extend(located, { limit: z.int32(positive).check(z.positive(positive)) });
const response = responses(
  z.object({ namespace: z.string(), cmName: z.string(), key: z.string(), limit: z.int() }),
);

interface LimitKey {
  readonly cmName: string;
  readonly key: string;
}

export function addSyncRoutes(routes: Routes): void {
  routes.route({
    method: 'POST',
    url,
    schema: {
      operationId: 'CreateSyncLimit',
      summary: "Adds a semaphore's limit to a ConfigMap, which is created if need be",
      body: z.extend(withLimit, { key: z.string().check(z.minLength(1)) }),
      response,
    },
    async handler({ context, body: { cmName, key, limit } }) {
      await retryingConflicts(async () => {
        const configMaps = await collectionOf(context, 'ConfigMap', 'v1');
        const created = {
          apiVersion: 'v1',
          kind: 'ConfigMap',
          metadata: { name: cmName },
          data: { [key]: String(limit) },
        };
        await setLimit(context, { cmName, key }, limit, 'new').catch((error: unknown) => {
          if (!hasStatus(error, 404)) throw error;
          return context.client.create(configMaps, created, { signal: context.signal, once: true });
        });
      });
      return { namespace: context.namespace, cmName, key, limit };
    },
  });
  routes.route({
    method: 'GET',
    url: `${url}/:key`,
    schema: {
      operationId: 'GetSyncLimit',
      summary: "Gets a semaphore's limit",
      params,
      querystring: located,
      response,
    },
    async handler({ context, params: { key }, query: { cmName } }) {
      const target = { ...(await collectionOf(context, 'ConfigMap', 'v1')), name: cmName };
      const limit = textAt(await context.client.get(target, { signal: context.signal }), 'data', key);
      if (limit === undefined) throw missingKey(context, { cmName, key });
      if (!/^\s*\d{1,9}\s*$/.test(limit))
        throw new HttpError(
          400,
          `invalid limit format for key ${key} in configmap ${cmName}`,
          'Set it to a whole number.',
        );
      return { namespace: context.namespace, cmName, key, limit: Number(limit) };
    },
  });
  routes.route({
    method: 'PUT',
    url: `${url}/:key`,
    schema: {
      operationId: 'UpdateSyncLimit',
      summary: "Changes a semaphore's limit",
      params,
      body: withLimit,
      response,
    },
    async handler({ context, params: { key }, body: { cmName, limit } }) {
      await retryingConflicts(() => setLimit(context, { cmName, key }, limit, 'existing'));
      return { namespace: context.namespace, cmName, key, limit };
    },
  });
  routes.route({
    method: 'DELETE',
    url: `${url}/:key`,
    schema: {
      operationId: 'DeleteSyncLimit',
      summary: "Removes a semaphore's limit",
      params,
      querystring: located,
      response: responses(empty),
    },
    async handler({ context, params: { key }, query: { cmName } }) {
      await retryingConflicts(() => setLimit(context, { cmName, key }, undefined, 'any'));
      return {};
    },
  });
}

/** One try, which conflicts with any write since its read. */
async function setLimit(
  context: RequestContext,
  { cmName, key }: LimitKey,
  limit: number | undefined,
  expected: 'new' | 'existing' | 'any',
): Promise<JsonObject> {
  const { client, signal } = context;
  const target = { ...(await collectionOf(context, 'ConfigMap', 'v1')), name: cmName };
  const configMap = await client.get(target, { signal });
  const exists = textAt(configMap, 'data', key) !== undefined;
  if (expected === 'existing' && !exists) throw missingKey(context, { cmName, key });
  if (expected === 'new' && exists)
    throw new HttpError(409, 'sync limit cannot be created as it already exists', 'Update it instead.');
  const data = { ...objectAt(configMap, 'data'), [key]: limit?.toString() };
  return client.replace(target, { ...configMap, data }, { signal, once: true });
}

function missingKey({ namespace }: RequestContext, { cmName, key }: LimitKey): HttpError {
  return new HttpError(404, `key ${key} not found in configmap ${namespace}/${cmName}`, 'Create it first.');
}
