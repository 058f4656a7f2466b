import { checkShape, listAt, objectAt, sameJson, valueAt, type Json, type JsonObject } from '@belay/core';
import { ApiError, describeTarget, type KubeClient, type PatchType, type Target } from '@belay/kube';
import * as z from 'zod/mini';
import { applyPatch } from '../merge/apply-patch.ts';
import { applyOperations, operationShape } from '../merge/json-patch.ts';
import { fetchMergeRules } from '../merge/openapi.ts';
import { plainRules } from '../merge/rules.ts';

export interface Patch {
  readonly type: PatchType;
  readonly body: Json;
}

/** What the server would make of an object that it does not have. A server-side apply is taken for a strategic patch. */
export async function patchLocally(
  client: KubeClient,
  target: Target,
  object: JsonObject,
  { type, body }: Patch,
): Promise<JsonObject> {
  if (type === 'json') {
    const { value: shapes = [] } = checkShape(z.array(operationShape), body);
    const result = applyOperations(
      object,
      shapes.map((shape, index) => ({ ...shape, value: valueAt(listAt(body), index, 'value') })),
    );
    if ('patched' in result) return result.patched;
    throw refusal(
      target,
      422,
      'Invalid',
      `the JSON patch cannot ${result.refused.op} ${result.refused.path}`,
    );
  }
  const rules =
    type === 'merge'
      ? plainRules
      : await fetchMergeRules(client, target.resource, new AbortController().signal);
  if (type === 'strategic' && rules === plainRules)
    throw refusal(target, 415, 'UnsupportedMediaType', 'this kind takes no strategic patch');
  return applyPatch(object, objectAt(body) ?? {}, rules);
}

/** Throws what the server would, for a change to what an immutable ConfigMap or Secret holds. */
export function checkImmutable(target: Target, before: JsonObject, after: JsonObject): void {
  if (target.resource.group !== '' || before.immutable !== true) return;
  const field = ['immutable', 'data', 'binaryData'].find((key) => !sameJson(before[key], after[key]));
  // A Secret's stringData may say the same as its data.
  if (field && (field === 'immutable' || after.stringData === undefined))
    throw refusal(
      target,
      422,
      'Invalid',
      `${field}: Forbidden: field is immutable when \`immutable\` is set`,
    );
}

/** The error that the server would answer with, once the earlier steps had run. */
export function refusal(target: Target, status: number, reason: string, message: string): ApiError {
  return new ApiError(
    status,
    { reason, message, details: { name: target.name } },
    { object: describeTarget(target) },
  );
}
