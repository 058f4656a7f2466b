import { byCodePoint } from '@belay/core';
import type { Budget } from '../../budget.ts';
import { failure } from '../../errors.ts';
import { oneOrMore, takes, zeroOrMore, type Builtin, type Call, type Library } from '../call.ts';
import { dictOf } from '../interpreter.ts';
import { toText } from '../print.ts';
import { isEqual, isNumber, Dict, typeOf, type Value } from '../values.ts';
import { commonCollections } from './collections.ts';

const kinds = new Map(Object.entries({ nil: 'invalid', array: 'slice', float: 'float64' }));
const append = takes(2, (call) => [...call.list(0), call.value(1)]);

/** Where sprig changes a map in place, these return a changed copy. */
export const sprigCollections: Library = {
  default: takes([1, 2], (call) => call.value(isEmpty(call.value(1), call.budget) ? 0 : 1)),
  empty: takes(1, (call) => isEmpty(call.value(0), call.budget)),
  coalesce: takes(
    zeroOrMore,
    ({ values, budget }) => values.find((value) => !isEmpty(value, budget)) ?? null,
  ),
  all: takes(zeroOrMore, ({ values, budget }) => values.every((value) => !isEmpty(value, budget))),
  any: takes(zeroOrMore, ({ values, budget }) => values.some((value) => !isEmpty(value, budget))),
  ternary: takes(3, (call) => {
    if (typeof call.value(2) === 'boolean') return call.value(call.value(2) === true ? 0 : 1);
    throw call.mismatch('true or false', call.value(2));
  }),
  fail: takes(1, (call) => {
    throw failure(call.text(0));
  }),
  kindOf: takes(1, (call) => kindOf(call.value(0))),
  kindIs: takes(2, (call) => call.text(0) === kindOf(call.value(1))),
  deepEqual: takes(2, (call) => isEqual(call.value(0), call.value(1), call.budget)),

  ...commonCollections,
  list: takes(zeroOrMore, ({ values }) => [...values]),
  rest: takes(1, (call) => call.list(0).slice(1)),
  initial: takes(1, (call) => call.list(0).slice(0, -1)),
  append,
  push: append,
  prepend: takes(2, (call) => [call.value(1), ...call.list(0)]),
  concat: takes(zeroOrMore, (call) => call.values.flatMap((_, index) => call.list(index))),
  compact: takes(1, (call) => call.list(0).filter((item) => !isEmpty(item, call.budget))),
  without: takes(oneOrMore, (call) =>
    call.list(0).filter((item) => !includes(call.values.slice(1), item, call.budget)),
  ),
  has: takes(2, (call) => call.value(1) !== null && includes(call.list(1), call.value(0), call.budget)),
  slice: takes([1, 3], (call) =>
    call.list(0).slice(call.has(1) ? call.integer(1) : 0, call.has(2) ? call.integer(2) : undefined),
  ),
  chunk: takes(2, (call) => {
    const [size, items] = [call.integer(0), call.list(1)];
    if (size < 1) throw failure(`${call.name}() needs a size of at least 1`);
    return Array.from({ length: Math.ceil(items.length / size) }, (_, index) =>
      items.slice(index * size, (index + 1) * size),
    );
  }),
  sortAlpha: takes(1, (call) => {
    const texts = call.list(0).map((item) => toText(item, call.budget));
    call.budget.spend(texts.reduce((length, text) => length + text.length, 0));
    return texts.toSorted(byCodePoint);
  }),

  dict: takes(zeroOrMore, ({ values, env }) =>
    dictOf(values.length % 2 === 0 ? values : [...values, ''], env),
  ),
  get: takes(2, (call) => call.dict(0).get(call.text(1)) ?? ''),
  hasKey: takes(2, (call) => call.dict(0).get(call.text(1)) !== undefined),
  set: takes(3, (call) => Dict.of([...call.entries(0), [call.text(1), call.value(2)]])),
  unset: takes(2, (call) => selected(call, false)),
  omit: takes(oneOrMore, (call) => selected(call, false)),
  pick: takes(oneOrMore, (call) => selected(call, true)),
  keys: takes(zeroOrMore, (call) =>
    dictsIn(call, 0).flatMap((dict) => dict.entries(call.budget).map(([key]) => key)),
  ),
  pluck: takes(oneOrMore, (call) =>
    dictsIn(call, 1)
      .map((dict) => dict.get(call.text(0)))
      .filter((value) => value !== undefined),
  ),
  dig: takes([3, Infinity], (call) => {
    const last = call.values.length - 1;
    let found: Value | undefined = call.dict(last);
    for (let index = 0; index < last - 1; index++)
      found = found instanceof Dict ? found.get(call.text(index)) : undefined;
    return found === undefined ? call.value(last - 1) : found;
  }),
  merge: merging((kept, offered, budget) => (isEmpty(kept, budget) ? offered : kept)),
  mergeOverwrite: merging((_kept, offered) => offered),
  deepCopy: takes(1, (call) => call.value(0)),
};

function isEmpty(value: Value, budget: Budget): boolean {
  if (value instanceof Dict) return value.entries(budget).length === 0;
  if (Array.isArray(value)) return value.length === 0;
  return value === null || value === false || value === '' || (isNumber(value) && Number(value) === 0);
}

function kindOf(value: Value): string {
  return kinds.get(typeOf(value)) ?? typeOf(value);
}

function includes(items: readonly Value[], wanted: Value, budget: Budget): boolean {
  return items.some((item) => isEqual(item, wanted, budget));
}

function dictsIn(call: Call, first: number): Dict[] {
  return call.values.slice(first).map((_, index) => call.dict(first + index));
}

function selected(call: Call, isNamed: boolean): Dict {
  const names = new Set(call.values.slice(1));
  return Dict.of(call.entries(0).filter(([key]) => names.has(key) === isNamed));
}

function merging(choose: (kept: Value, offered: Value, budget: Budget) => Value): Builtin {
  const merge = (kept: Value, offered: Value, budget: Budget, depth: number): Value => {
    if (!(kept instanceof Dict && offered instanceof Dict)) return choose(kept, offered, budget);
    const inner = budget.descend(depth);
    const changes = offered
      .entries(budget)
      .map(([key, value]) => [key, merge(kept.get(key) ?? null, value, budget, inner)] as const);
    return Dict.of([...kept.entries(budget), ...changes]);
  };
  return takes(oneOrMore, (call) =>
    dictsIn(call, 1).reduce((kept: Value, offered) => merge(kept, offered, call.budget, 0), call.dict(0)),
  );
}
