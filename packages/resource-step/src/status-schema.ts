import type { ApiResource } from '@belay/api-paths';
import { unlessAborted, valueAt, type Json } from '@belay/core';
import type { KubeClient } from '@belay/kube';
import { documentAt, documentPaths } from './merge/openapi.ts';
import { schemaIn } from './merge/rules.ts';

/** Whether the server's schema of a kind leaves no room for `status.conditions`. False if it cannot be read. */
export async function lacksConditions(
  client: KubeClient,
  resource: ApiResource,
  signal: AbortSignal | undefined,
): Promise<boolean> {
  for (const path of documentPaths(resource)) {
    const reading = documentAt(client, path).catch(() => undefined);
    const document = await unlessAborted(reading, signal);
    if (document === undefined) continue;
    const schema = schemaIn(document, resource);
    return schema !== undefined && !hasRoomFor(schema, ['status', 'conditions']);
  }
  return false;
}

function hasRoomFor(schema: Json, [field, ...rest]: readonly string[]): boolean {
  if (field === undefined) return true;
  const declared = valueAt(schema, 'properties', field);
  if (declared !== undefined) return hasRoomFor(declared, rest);
  const keepsUnknown = valueAt(schema, 'x-kubernetes-preserve-unknown-fields') === true;
  return keepsUnknown || valueAt(schema, 'properties') === undefined;
}
