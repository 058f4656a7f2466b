// Applies a patch as the API server would, for an object that the server does not have yet.
import {
  entriesOf,
  isJsonObject,
  listAt,
  objectAt,
  sameJson,
  textsIn,
  valueAt,
  type Json,
  type JsonObject,
} from '@belay/core';
import { plainRules, type MergeRules } from './rules.ts';

/** Under `plainRules` it is a JSON merge patch, and otherwise a strategic one. */
export function applyPatch(object: JsonObject, patch: JsonObject, rules: MergeRules): JsonObject {
  const isDirective = (key: string): boolean => rules !== plainRules && key.startsWith('$');
  const isReplaced =
    rules !== plainRules && (patch.$patch === 'replace' || rules.strategies.includes('replace'));
  const merged = new Map(isReplaced ? [] : entriesOf(object));
  for (const [key, value] of entriesOf(patch).filter(([name]) => !isDirective(name))) {
    const [before, inner] = [merged.get(key), rules.field(key)];
    if (value === null || (rules !== plainRules && valueAt(value, '$patch') === 'delete')) merged.delete(key);
    else if (isJsonObject(value)) merged.set(key, applyPatch(objectAt(before) ?? {}, value, inner));
    else if (Array.isArray(value) && inner.strategies.includes('merge'))
      merged.set(key, mergeList(listAt(before), value, inner));
    else merged.set(key, value);
  }
  for (const [key, value] of entriesOf(patch).filter(([name]) => isDirective(name))) {
    const [directive, field = ''] = key.split('/');
    const list = listAt(merged.get(field));
    if (directive === '$retainKeys')
      for (const name of merged.keys()) if (!textsIn(value).includes(name)) merged.delete(name);
    if (directive === '$deleteFromPrimitiveList')
      merged.set(
        field,
        list.filter((item) => !listAt(value).includes(item)),
      );
    if (directive === '$setElementOrder' && list.length > 0)
      merged.set(field, inOrder(list, listAt(value), rules.field(field)));
  }
  return Object.fromEntries(merged);
}

function idOf(item: Json, { mergeKey }: MergeRules): Json | undefined {
  return mergeKey === undefined ? item : valueAt(item, mergeKey);
}

function mergeList(live: readonly Json[], patch: readonly Json[], rules: MergeRules): Json[] {
  const isDirective = (item: Json): boolean => sameJson(item, { $patch: 'replace' });
  if (patch.some(isDirective)) return patch.filter((item) => !isDirective(item));
  const find = (list: readonly Json[], item: Json): Json | undefined =>
    list.find((other) => sameJson(idOf(other, rules), idOf(item, rules)));
  const patched = (before: Json | undefined, item: Json): Json =>
    isJsonObject(item) ? applyPatch(objectAt(before) ?? {}, item, rules) : item;
  const kept = patch.filter((item) => valueAt(item, '$patch') !== 'delete');
  const changed = live.flatMap((item) => {
    const edit = find(patch, item);
    return edit === undefined ? [item] : kept.includes(edit) ? [patched(item, edit)] : [];
  });
  const added = kept.filter((item) => find(live, item) === undefined).map((item) => patched(undefined, item));
  // The server puts a new item before those that the patch does not name.
  return inOrder([...added, ...changed], kept, rules);
}

/** The items that `order` names take their places in that order, and the others stay where they are. */
function inOrder(list: readonly Json[], order: readonly Json[], rules: MergeRules): Json[] {
  const rankOf = (item: Json): number =>
    order.findIndex((named) => sameJson(idOf(named, rules), idOf(item, rules)));
  const named = list.filter((item) => rankOf(item) >= 0).toSorted((a, b) => rankOf(a) - rankOf(b));
  return list.map((item) => (rankOf(item) >= 0 ? (named.shift() ?? item) : item));
}
