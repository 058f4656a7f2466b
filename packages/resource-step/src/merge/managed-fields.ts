import { entriesOf, isJsonObject, objectAt, valueAt } from '@belay/core';
import type { Json, JsonObject, KubeObject } from '@belay/core';
import { lastApplied } from './last-applied.ts';

const lastAppliedField = { 'f:metadata': { 'f:annotations': { [`f:${lastApplied}`]: {} } } };

/**
 * The `managedFields` in which a server-side `manager` owns what client-side apply used to, as in kubectl's upgrade
 * to server-side apply. Until it does, a field that leaves the manifest stays in the object. Undefined when there is
 * nothing to upgrade.
 */
export function upgradeManagedFields(object: KubeObject, manager: string): Json[] | undefined {
  const entries = object.metadata.managedFields ?? [];
  const byOperation = (operation: string): typeof entries =>
    entries.filter((entry) => entry.operation === operation && !entry.subresource);
  const updates = byOperation('Update');
  const clientSideManagers = new Set(updates.filter(ownsLastApplied).map((entry) => entry.manager));
  const clientSide = updates.filter((entry) => clientSideManagers.has(entry.manager));
  const serverSide = byOperation('Apply').find((entry) => entry.manager === manager);
  if (clientSide.length === 0 || serverSide === undefined) return undefined;

  const fieldsV1 = [serverSide, ...clientSide]
    .filter(({ apiVersion }) => apiVersion === serverSide.apiVersion)
    .map((entry) => objectAt(entry, 'fieldsV1') ?? {})
    .reduce(union);
  // For `kubectl`, the server keeps the last-applied annotation up to date, so it gets an owner that never drops it.
  const needsOwner = manager === 'kubectl' && !byOperation('Apply').some(ownsLastApplied);
  return [
    ...entries.filter((entry) => entry !== serverSide && !clientSide.includes(entry)),
    { ...serverSide, fieldsV1 },
    ...(needsOwner ? [{ ...serverSide, manager: 'kubectl-last-applied', fieldsV1: lastAppliedField }] : []),
  ];
}

function ownsLastApplied(entry: JsonObject): boolean {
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
