import type { Budget } from '../../budget.ts';
import { failure } from '../../errors.ts';
import { oneOrMore, takes, type Call, type Library } from '../call.ts';
import { toJson, toText } from '../print.ts';
import { isNumber, orderOf, Dict, typeOf, type Value } from '../values.ts';
import { charactersOf } from './strings.ts';

/** The same in expr and in sprig. */
export const commonCollections: Library = {
  first: takes(1, (call) => call.list(0)[0] ?? null),
  last: takes(1, (call) => call.list(0).at(-1) ?? null),
  reverse: takes(1, (call) => call.list(0).toReversed()),
  uniq: takes(1, (call) => distinct(call.list(0), call.budget)),
  values: takes(1, (call) => call.entries(0).map(([, value]) => value)),
};

export const collections: Library = {
  ...commonCollections,
  len: takes(1, (call) => {
    const value = call.value(0);
    if (typeof value === 'string') return BigInt(charactersOf(value, call.budget).length);
    return BigInt((value instanceof Dict ? value.entries(call.budget) : call.list(0)).length);
  }),
  get: takes(2, (call) => {
    const of = call.value(0);
    if (of === null) return null;
    return (of instanceof Dict ? of.get(call.text(1)) : call.list(0).at(call.integer(1))) ?? null;
  }),
  take: takes(2, (call) => call.list(0).slice(0, Math.max(call.integer(1), 0))),
  concat: takes(oneOrMore, (call) => call.values.flatMap((_, index) => call.list(index))),
  flatten: takes(1, (call) => flattened(call.list(0), call.budget)),
  sort: takes([1, 2], (call) => sorted(call, 1)),
  keys: takes(1, (call) => call.entries(0).map(([key]) => key)),
  toPairs: takes(1, (call) => call.entries(0)),
  fromPairs: takes(1, (call) =>
    Dict.of(
      call.list(0).map((pair) => {
        if (Array.isArray(pair) && pair.length === 2)
          return [toText(pair[0] ?? null, call.budget), pair[1] ?? null];
        throw call.mismatch('pairs', pair);
      }),
    ),
  ),
};

export function flattened(values: readonly Value[], budget: Budget, depth = 0): Value[] {
  const inner = budget.descend(depth);
  budget.spend(values.length);
  return values.flatMap((value) => (Array.isArray(value) ? flattened(value, budget, inner) : [value]));
}

function distinct(values: readonly Value[], budget: Budget): Value[] {
  const seen = new Set<string>();
  return values.filter((value) => {
    const key = isNumber(value) ? String(value) : toJson(value, budget);
    return !seen.has(key) && Boolean(seen.add(key));
  });
}

/** The first argument, sorted by the call's predicate, in the direction that the argument at `index` gives. */
export function sorted(call: Call, index: number): Value[] {
  const direction = call.text(index, 'asc');
  if (direction !== 'asc' && direction !== 'desc') throw failure(`${call.name}() sorts 'asc' or 'desc'`);
  return call
    .list(0)
    .map((item, at) => ({ item, key: call.predicate({ item, index: at }) }))
    .toSorted(({ key: a }, { key: b }) => {
      call.budget.spend(typeof a === 'string' ? 0.25 + a.length / 32 : 0.25);
      const order = orderOf(a, b);
      if (order === undefined) throw failure(`${call.name}() cannot compare ${typeOf(a)} with ${typeOf(b)}`);
      return direction === 'asc' ? order : -order;
    })
    .map(({ item }) => item);
}
