// A client-side apply compares with the deployed revision alone, so what a failed one set stays in the object.
import {
  entriesOf,
  isJsonObject,
  listAt,
  metadataOf,
  objectAt,
  parseJson,
  sameJson,
  valueAt,
  type Json,
  type JsonObject,
} from '@belay/core';
import { asStored, isEmpty, resembles } from '../manifests/resemblance.ts';

export interface FailedAndWanted<T> {
  /** As the failed revision rendered it. */
  readonly failed: T;
  /** A field that any of these has is not stale. The object should end up as the first. */
  readonly wanted: readonly T[];
  /** Whether to also set what the failed revision changed or dropped. Helm 3 misses that in custom resources. */
  readonly restore: boolean;
}

/** The `fieldsV1` sets that cover one field: those of all field managers, and those of all but Helm. */
interface Owners {
  readonly all: readonly JsonObject[];
  readonly others: readonly JsonObject[];
}

/** Maps to which other managers add keys without owning the map itself. */
const shared = new Set(['metadata', 'labels', 'annotations', 'data']);
/** The keys by which Helm knows an object as its own, or leaves it alone. */
const protectedKeys = /^(app\.kubernetes\.io\/managed-by|meta\.helm\.sh\/.*|helm\.sh\/resource-policy)$/;

/** The live object without what only the failed revision set. What another writer has taken over stays. */
export function withoutStaleFields(
  live: JsonObject,
  { failed, wanted, restore }: FailedAndWanted<JsonObject>,
): JsonObject {
  const { managedFields = [] } = metadataOf(live);
  const others = managedFields.filter(({ manager = '' }) => !/helm/i.test(manager));
  const fieldSets = (entries: typeof others): JsonObject[] =>
    entries.map(({ fieldsV1 }) => objectAt(fieldsV1) ?? {});
  const owners = { all: fieldSets(managedFields), others: fieldSets(others) };
  return pruneMap(live, { failed: asStored(failed), wanted: wanted.map(asStored), restore }, owners);
}

function pruneMap(live: JsonObject, versions: FailedAndWanted<Json | undefined>, owners: Owners): JsonObject {
  const { failed, wanted, restore } = versions;
  const result = new Map(entriesOf(live));
  for (const key of new Set([failed, wanted[0]].flatMap((map) => Object.keys(objectAt(map) ?? {})))) {
    if (protectedKeys.test(key)) continue;
    const at = (map: Json | undefined): Json | undefined => valueAt(map, key) ?? undefined;
    const field = { failed: at(failed), wanted: wanted.map(at), restore };
    const value = pruneField(at(live), field, ownersAt(owners, `f:${key}`), shared.has(key));
    if (value === undefined) result.delete(key);
    else result.set(key, value);
  }
  return Object.fromEntries(result);
}

function pruneField(
  live: Json | undefined,
  versions: FailedAndWanted<Json | undefined>,
  owners: Owners,
  isShared = false,
): Json | undefined {
  const { failed, wanted, restore } = versions;
  const [final] = wanted;
  if (sameJson(failed, final)) return live;
  const isWanted = wanted.some((value) => value !== undefined);
  const isTakenOver = owners.others.length > 0;
  if (isJsonObject(live) && isJsonObject(failed) && (isWanted || isShared || isTakenOver))
    return pruneMap(live, versions, owners);
  const itemKeys = owners.all.flatMap(Object.keys).filter((key) => /^[kv]:/.test(key));
  if (Array.isArray(live) && Array.isArray(failed) && itemKeys.length > 0)
    return pruneList(live, versions, owners, itemKeys);
  if (isTakenOver) return live;
  if (!isWanted) return failed !== undefined && resembles(live, failed) ? undefined : live;
  const isAsFailedLeftIt =
    failed === undefined
      ? live === undefined && !isEmpty(final)
      : live !== undefined && resembles(live, failed);
  return restore && final !== undefined && isAsFailedLeftIt ? final : live;
}

/** A list that is merged item by item. `managedFields` tell what identifies an item. */
function pruneList(
  live: readonly Json[],
  versions: FailedAndWanted<Json | undefined>,
  owners: Owners,
  itemKeys: readonly string[],
): Json[] {
  const handles = [...new Set(itemKeys)].map((key) => ({ key, handle: parseJson(key.slice(2)) }));
  const kept = live.flatMap((item) => {
    const { key, handle } = handles.find((found) => isIdentifiedBy(item, found.handle)) ?? {};
    if (key === undefined || handle === undefined) return [item];
    const find = (list: Json | undefined): Json | undefined =>
      listAt(list).find((other) => isIdentifiedBy(other, handle));
    const field = { ...versions, failed: find(versions.failed), wanted: versions.wanted.map(find) };
    const isStale = field.failed !== undefined && field.wanted.every((value) => value === undefined);
    const itemOwners = ownersAt(owners, key);
    // A part of an item would be invalid, so the whole item is removed, unless another writer has added it too.
    if (isStale) return itemOwners.others.some((set) => '.' in set || isEmpty(set)) ? [item] : [];
    return [pruneField(item, field, itemOwners) ?? item];
  });
  const isAsFailedLeftIt =
    versions.restore && resembles([...live], versions.failed) && owners.others.length === 0;
  return isAsFailedLeftIt && Array.isArray(versions.wanted[0]) ? versions.wanted[0] : kept;
}

/** A manifest may leave a merge key to its default, such as a port's protocol. */
function isIdentifiedBy(item: Json, handle: Json): boolean {
  if (!isJsonObject(handle)) return sameJson(item, handle);
  return entriesOf(handle).every(([key, value]) =>
    sameJson(valueAt(item, key) ?? (key === 'protocol' ? 'TCP' : undefined), value),
  );
}

function ownersAt({ all, others }: Owners, key: string): Owners {
  const at = (sets: readonly JsonObject[]): JsonObject[] =>
    sets.map((set) => valueAt(set, key)).filter(isJsonObject);
  return { all: at(all), others: at(others) };
}
