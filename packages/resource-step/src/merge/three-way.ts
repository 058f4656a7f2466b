import {
  BelayError,
  entriesOf,
  goJson,
  isJsonObject,
  listAt,
  objectAt,
  sameJson,
  valueAt,
} from '@belay/core';
import type { Json, JsonObject } from '@belay/core';
import { plainRules, type MergeRules } from './rules.ts';

/** One value as the last apply set it, as this apply wants it, and as the cluster has it. */
export interface Versions<T> {
  readonly last: T;
  readonly wanted: T;
  readonly live: T;
}

type Entry<Value = Json> = [key: string, value: Value];

/**
 * The patch of a client-side apply: it sets what is wanted, removes what was wanted last time and is no
 * longer, and leaves the rest to its other writers. Empty when there is nothing to do. Under `plainRules`
 * it is a JSON merge patch, otherwise a strategic one.
 */
export function threeWayPatch(versions: Versions<JsonObject>, rules: MergeRules): JsonObject {
  const { last, wanted, live } = versions;
  const isLive = (key: string): boolean => valueAt(live, key) !== undefined;
  const isUnwanted = (key: string): boolean => valueAt(wanted, key) === undefined;
  const entries: Entry[] = [
    ...entriesOf(last).flatMap(([key]): Entry[] => (isUnwanted(key) && isLive(key) ? [[key, null]] : [])),
    ...entriesOf(wanted).flatMap((entry) => fieldPatch(entry, versions, rules.field(entry[0]))),
  ];
  // Such a map is a union, like a volume's source: choosing one member must clear the others, whoever set them.
  if (rules.strategies.includes('retainKeys')) {
    const retained = entriesOf(wanted).flatMap(([key, value]) => (value === null ? [] : [key]));
    const hasOthers = entriesOf(live).some(([key, value]) => value !== null && isUnwanted(key));
    if (retained.length > 0 && (entries.length > 0 || hasOthers))
      entries.push(['$retainKeys', retained.toSorted()]);
  }
  return Object.fromEntries(entries);
}

/** False when the outcome is the same under any rules, which saves asking the server for them. */
export function dependsOnRules(wanted: JsonObject, live: JsonObject, path = ''): boolean {
  const alwaysMerged = ['', '/metadata', '/metadata/labels', '/metadata/annotations'].includes(path);
  if (!alwaysMerged && Object.keys(live).some((key) => valueAt(wanted, key) === undefined)) return true;
  return entriesOf(wanted).some(([key, value]) => {
    const present = valueAt(live, key);
    if (isJsonObject(value) && isJsonObject(present)) return dependsOnRules(value, present, `${path}/${key}`);
    return Array.isArray(value) ? !sameJson(value, present) : value === null && present !== undefined;
  });
}

function fieldPatch([key, wanted]: Entry, parent: Versions<JsonObject>, rules: MergeRules): Entry[] {
  const live = valueAt(parent.live, key);
  if (sameJson(wanted, live)) return [];
  if (wanted === null) {
    // In a custom kind, kubectl lets a null remove a field only the first time that it is applied.
    const alreadyApplied = rules === plainRules && valueAt(parent.last, key) === null;
    return live === undefined || alreadyApplied ? [] : [[key, null]];
  }
  if (isJsonObject(wanted) && isJsonObject(live) && !rules.strategies.includes('replace')) {
    const patch = threeWayPatch({ last: objectAt(parent.last, key) ?? {}, wanted, live }, rules);
    return isEmpty(patch) ? [] : [[key, patch]];
  }
  if (Array.isArray(wanted) && Array.isArray(live) && live.length > 0 && rules.strategies.includes('merge')) {
    const lists = { last: listAt(parent.last, key), wanted, live };
    const { mergeKey } = rules;
    const entries = mergeKey === undefined ? setPatch(key, lists) : keyedPatch(key, lists, mergeKey, rules);
    return entries.filter(([, items]) => items.length > 0);
  }
  return [[key, wanted]];
}

/** A merged list of scalars, such as finalizers. */
function setPatch(key: string, { last, wanted, live }: Versions<Json[]>): Entry<Json[]>[] {
  const added = wanted.filter((item) => !live.includes(item));
  const removed = last.filter((item) => !wanted.includes(item) && live.includes(item));
  // kubectl compares the wanted order with the live items sorted, and so never merely sorts a list.
  const inOrder = keepsOrder(wanted, live) || sameJson(wanted.map(goJson), live.map(goJson).toSorted());
  if (added.length + removed.length === 0 && inOrder) return [];
  return [
    [key, added],
    [`$deleteFromPrimitiveList/${key}`, removed],
    [`$setElementOrder/${key}`, wanted],
  ];
}

/** A merged list of maps, such as containers by name. */
function keyedPatch(
  key: string,
  lists: Versions<Json[]>,
  mergeKey: string,
  rules: MergeRules,
): Entry<Json[]>[] {
  const keyFieldOf = (item: Json): JsonObject => ({ [mergeKey]: valueAt(item, mergeKey) });
  const idOf = (item: Json): string => goJson(keyFieldOf(item));
  const last = byIdentity(lists.last, idOf);
  const wanted = byIdentity(lists.wanted, idOf);
  const live = byIdentity(lists.live, idOf);

  const changed = [...wanted].flatMap(([id, item]): Json[] => {
    const [before, present] = [objectAt(last.get(id)) ?? {}, live.get(id)];
    if (!isJsonObject(item) || !isJsonObject(present)) return [item];
    const patch = threeWayPatch({ last: before, wanted: item, live: present }, rules);
    return isEmpty(patch) ? [] : [{ ...patch, ...keyFieldOf(item) }];
  });
  const removed = [...last].flatMap(([id, item]) =>
    !wanted.has(id) && live.has(id) ? [{ $patch: 'delete', ...keyFieldOf(item) }] : [],
  );
  const edits = [...changed, ...removed];
  if (edits.length === 0 && keepsOrder([...wanted.keys()], [...live.keys()])) return [];

  if (lists.wanted.some((item) => valueAt(item, mergeKey) === undefined)) {
    throw new BelayError('InvalidManifest', `an item of ${key} has no ${mergeKey}`, {
      remedy: 'Add one: the list is merged by it.',
    });
  }
  // The server would send the edit to the wrong one of two items with the same key, such as port 53 over
  // TCP and over UDP. kubectl lets that happen; the whole list is sent instead.
  if (edits.some((edit) => [wanted, live].some((items) => items.has(idOf(edit) + duplicateSuffix)))) {
    const others = [...live].flatMap(([id, item]) => (wanted.has(id) || last.has(id) ? [] : [item]));
    return [[key, [...lists.wanted, ...others, { $patch: 'replace' }]]];
  }
  return [
    [key, edits],
    [`$setElementOrder/${key}`, lists.wanted.map(keyFieldOf)],
  ];
}

/** Added to the identity of an item for each earlier one with the same key. */
const duplicateSuffix = '+';

function byIdentity(items: readonly Json[], idOf: (item: Json) => string): Map<string, Json> {
  const identified = new Map<string, Json>();
  for (const item of items) {
    let id = idOf(item);
    while (identified.has(id)) id += duplicateSuffix;
    identified.set(id, item);
  }
  return identified;
}

function keepsOrder(wanted: Json[], live: readonly Json[]): boolean {
  const ours = new Set(wanted);
  const liveOrder = live.filter((item) => ours.has(item));
  return sameJson(wanted, liveOrder);
}

export function isEmpty(patch: JsonObject): boolean {
  return Object.keys(patch).length === 0;
}
