// What a client-side apply makes of a live object, and which part of that is drift.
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
import { isEmpty, resembles } from '../manifests/resemblance.ts';

/** The `fieldsV1` sets of an object's managers, at one field. They tell which lists are merged item by item. */
type FieldSets = readonly JsonObject[];

/** The live object without what only `old` sets, and with all that `next` sets. What others have added stays. */
export function mergeThreeWay(
  live: JsonObject,
  old: JsonObject | undefined,
  next: JsonObject,
  fields: FieldSets,
): JsonObject {
  const merged = new Map(entriesOf(live));
  for (const key of new Set([...Object.keys(old ?? {}), ...Object.keys(next)])) {
    if (valueAt(old, key) === undefined && valueAt(next, key) === undefined) continue;
    // The other fields of a strategy belong to its type.
    const type = key === 'strategy' ? valueAt(next, key, 'type') : undefined;
    const current = type && type !== valueAt(live, key, 'type') ? undefined : valueAt(live, key);
    const value = mergeField(current, valueAt(old, key), valueAt(next, key), setsAt(fields, `f:${key}`));
    if (value === undefined) merged.delete(key);
    else merged.set(key, value);
  }
  return Object.fromEntries(merged);
}

function mergeField(
  live: Json | undefined,
  old: Json | undefined,
  next: Json | undefined,
  fields: FieldSets,
): Json | undefined {
  // A field that is null is left to its default.
  if (next === undefined || next === null) return old === undefined || old === null ? live : undefined;
  if (sameJson(old, next) && resembles(live, next)) return live;
  if (isJsonObject(live) && isJsonObject(next)) return mergeThreeWay(live, objectAt(old), next, fields);
  const isKeyedList = Array.isArray(live) && Array.isArray(next) && itemKeysIn(fields).length > 0;
  return isKeyedList ? mergeList(live, listAt(old), next, fields) : next;
}

function itemKeysIn(fields: FieldSets): string[] {
  return [...new Set(fields.flatMap(Object.keys))].filter((key) => /^[kv]:/.test(key));
}

function mergeList(
  live: readonly Json[],
  old: readonly Json[],
  next: readonly Json[],
  fields: FieldSets,
): Json[] {
  const handles = itemKeysIn(fields).map((key) => ({ key, handle: parseJson(key.slice(2)) }));
  const keyOf = (item: Json): string | undefined =>
    handles.find(({ handle }) => hasHandle(item, handle))?.key;
  const byKey = (list: readonly Json[]): Map<string | undefined, Json> =>
    new Map(list.map((item) => [keyOf(item), item]));
  const [inLive, inOld, inNext] = [byKey(live), byKey(old), byKey(next)];
  const wanted = next.map((item) => {
    const key = keyOf(item);
    return key === undefined
      ? item
      : (mergeField(inLive.get(key), inOld.get(key), item, setsAt(fields, key)) ?? item);
  });
  const isDeclared = (item: Json): boolean => {
    const key = keyOf(item);
    if (key !== undefined) return inOld.has(key) || inNext.has(key);
    return [...old, ...next].some((declared) => resembles(item, declared));
  };
  // Another writer's item stays before the declared one that followed it.
  const keys = next.map(keyOf);
  const placeOf = (index: number): number => {
    const following = live.slice(index + 1).map((item) => keys.indexOf(keyOf(item) ?? ''));
    return following.find((place) => place >= 0) ?? wanted.length;
  };
  const others = live.flatMap((item, index) =>
    isDeclared(item) ? [] : { item, place: placeOf(index) - 0.5 },
  );
  return [...wanted.map((item, place) => ({ item, place })), ...others]
    .toSorted((a, b) => a.place - b.place)
    .map(({ item }) => item);
}

/** A manifest may leave a merge key to its default, such as a port's protocol. */
function hasHandle(item: Json, handle: Json): boolean {
  if (!isJsonObject(handle)) return sameJson(item, handle);
  return entriesOf(handle).every(([key, value]) =>
    sameJson(valueAt(item, key) ?? (key === 'protocol' ? 'TCP' : undefined), value),
  );
}

function setsAt(fields: FieldSets, key: string): FieldSets {
  return fields.map((set) => valueAt(set, key)).filter(isJsonObject);
}

/**
 * The live object with only its drift undone: the fields that `repaired` puts back, and that the upgrade to `after`
 * does not change any further.
 */
export function withoutDrift(live: JsonObject, repaired: JsonObject, after: JsonObject): JsonObject {
  const keys = Object.keys({ ...live, ...repaired });
  return Object.fromEntries(
    keys.map((key) => [key, undo(valueAt(live, key), valueAt(repaired, key), valueAt(after, key))]),
  );
}

function undo(live: Json | undefined, repaired: Json | undefined, after: Json | undefined): Json | undefined {
  if (sameJson(live, repaired) || sameJson(repaired, after)) return repaired;
  if (isJsonObject(repaired) && isJsonObject(after) && (isJsonObject(live) || isEmpty(live)))
    return withoutDrift(objectAt(live) ?? {}, repaired, after);
  if (!Array.isArray(live) || !Array.isArray(repaired) || !Array.isArray(after)) return live;
  const counterpart = (list: readonly Json[], item: Json, index: number): Json | undefined => {
    const name = valueAt(item, 'name');
    if (name !== undefined) return list.find((other) => valueAt(other, 'name') === name);
    return list.length === repaired.length ? list[index] : undefined;
  };
  const isComparable =
    live.length === repaired.length || [...live, ...repaired].every((item) => valueAt(item, 'name'));
  if (!isComparable) return live;
  return repaired.flatMap((item, index) => {
    const undone = undo(counterpart(live, item, index), item, counterpart(after, item, index));
    return undone === undefined ? [] : [undone];
  });
}

export function fieldSetsOf(live: JsonObject): JsonObject[] {
  return (metadataOf(live).managedFields ?? []).map(({ fieldsV1 }) => objectAt(fieldsV1) ?? {});
}
