import {
  entriesOf,
  isJsonObject,
  listAt,
  objectAt,
  textAt,
  valueAt,
  type Json,
  type JsonObject,
} from '@belay/core';
import { lastApplied } from './last-applied.ts';

const record = { 'f:metadata': { 'f:annotations': { [`f:${lastApplied}`]: {} } } };

/**
 * The `managedFields` in which a server-side `manager` owns what client-side apply used to. Until it does, a
 * field that leaves the manifest stays in the object. Undefined when there is nothing to hand over.
 */
export function handOver(object: JsonObject, manager: string): Json[] | undefined {
  const entries = listAt(object, 'metadata', 'managedFields').filter(isJsonObject);
  const byOperation = (operation: string): JsonObject[] =>
    entries.filter((entry) => entry.operation === operation && !textAt(entry, 'subresource'));
  const clientSide = new Set(
    byOperation('Update')
      .filter(ownsRecord)
      .map((entry) => entry.manager),
  );
  const former = byOperation('Update').filter((entry) => clientSide.has(entry.manager));
  const heir = byOperation('Apply').find((entry) => entry.manager === manager);
  if (former.length === 0 || heir === undefined) return undefined;

  const fieldsV1 = [heir, ...former]
    .filter(({ apiVersion }) => apiVersion === heir.apiVersion)
    .map((entry) => objectAt(entry, 'fieldsV1') ?? {})
    .reduce(union);
  // The server keeps the record up to date for `kubectl`, so it is given an owner that will never drop it.
  const needsKeeper = manager === 'kubectl' && !byOperation('Apply').some(ownsRecord);
  return [
    ...entries.filter((entry) => entry !== heir && !former.includes(entry)),
    { ...heir, fieldsV1 },
    ...(needsKeeper ? [{ ...heir, manager: 'kubectl-last-applied', fieldsV1: record }] : []),
  ];
}

function ownsRecord(entry: JsonObject): boolean {
  return valueAt(entry, 'fieldsV1', 'f:metadata', 'f:annotations', `f:${lastApplied}`) !== undefined;
}

/** Of two field sets. An empty node stands for the field itself, which is written `.` once it has children. */
function union(a: JsonObject, b: JsonObject): JsonObject {
  const [left, right] = [entriesOf(a), entriesOf(b)];
  if (left.length === 0 || right.length === 0)
    return left.length === right.length ? {} : { '.': {}, ...a, ...b };
  const shared = left.flatMap(([key, child]): [string, Json][] => {
    const other = objectAt(b, key);
    return isJsonObject(child) && other !== undefined ? [[key, union(child, other)]] : [];
  });
  return { ...a, ...b, ...Object.fromEntries(shared) };
}
