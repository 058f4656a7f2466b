import { byCodePoint } from '@belay/core';
import type { Budget } from '../../budget.ts';
import { failure } from '../../errors.ts';
import { oneOrMore, takes, zeroOrMore, type Builtin, type Call, type Library } from '../call.ts';
import { pairsOf } from '../interpreter.ts';
import { isEmpty, isEqual, Dict, typeOf, type Value } from '../values.ts';
import { commonCollections } from './collections.ts';
import { looseInteger } from './sprig-numbers.ts';
import { textsOf } from './sprig-strings.ts';

/** Go's type and kind, where they are not what `type()` says. */
const goTypes = new Map(
  Object.entries({
    nil: ['<nil>', 'invalid'],
    float: ['float64', 'float64'],
    array: ['[]interface {}', 'slice'],
    map: ['map[string]interface {}', 'map'],
    'time.Time': ['time.Time', 'struct'],
    'time.Duration': ['time.Duration', 'int64'],
    'time.Month': ['time.Month', 'int'],
    'time.Weekday': ['time.Weekday', 'int'],
    'time.Location': ['*time.Location', 'ptr'],
    'semver.Version': ['*semver.Version', 'ptr'],
  }),
);
const append = takes(2, (call) => [...call.list(0), call.value(1)]);
const list = takes(zeroOrMore, ({ values }) => [...values]);

const plain: Library = {
  default: takes(oneOrMore, (call) => call.value(isEmpty(call.value(1), call.budget) ? 0 : 1)),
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
  typeOf: takes(1, (call) => goTypeOf(call.value(0))),
  typeIs: takes(2, (call) => call.text(0) === goTypeOf(call.value(1))),
  typeIsLike: takes(2, (call) => [call.text(0), `*${call.text(0)}`].includes(goTypeOf(call.value(1)))),
  kindOf: takes(1, (call) => kindOf(call.value(0))),
  kindIs: takes(2, (call) => call.text(0) === kindOf(call.value(1))),
  deepEqual: takes(2, (call) => includes([call.value(0)], call.value(1), call.budget)),

  ...commonCollections,
  list,
  tuple: list,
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
    call
      .list(0)
      .slice(
        Number(looseInteger(call.value(1))),
        call.has(2) ? Number(looseInteger(call.value(2))) : undefined,
      ),
  ),
  chunk: takes(2, (call) => {
    const [size, items] = [call.integer(0), call.list(1)];
    if (size < 1) throw failure(`${call.name}() needs a size of at least 1`);
    return Array.from({ length: Math.ceil(items.length / size) }, (_, index) =>
      items.slice(index * size, (index + 1) * size),
    );
  }),
  sortAlpha: takes(1, (call) => {
    const texts = textsOf([call.value(0)].flat(), call);
    call.budget.spend(texts.reduce((length, text) => length + text.length, 0));
    return texts.toSorted(byCodePoint);
  }),

  dict: takes(zeroOrMore, ({ values, env }) =>
    Dict.of(pairsOf(values.length % 2 === 0 ? values : [...values, ''], env)),
  ),
  get: takes(2, (call) => {
    const value = call.dict(0).get(call.text(1));
    return value === undefined ? '' : value;
  }),
  hasKey: takes(2, (call) => call.dict(0).get(call.text(1)) !== undefined),
  set: takes(3, (call) => call.dict(0).replace([...call.entries(0), [call.text(1), call.value(2)]])),
  unset: takes(2, (call) => call.dict(0).replace(selected(call, false))),
  omit: takes(oneOrMore, (call) => Dict.of(selected(call, false))),
  pick: takes(oneOrMore, (call) => Dict.of(selected(call, true))),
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
  merge: merging(false),
  mergeOverwrite: merging(true),
  deepCopy: takes(1, (call) => copyOf(call.value(0), call.budget)),
};

/** Each of these has a twin such as `mustAppend`, which differs only inside a Go template. */
const twinned =
  /^(append|chunk|compact|deepCopy|first|has|initial|last|merge|mergeOverwrite|prepend|push|rest|reverse|slice|uniq|without)$/;

export const sprigCollections: Library = {
  ...plain,
  ...Object.fromEntries(
    Object.entries(plain)
      .filter(([name]) => twinned.test(name))
      .map(([name, builtin]) => [`must${name.charAt(0).toUpperCase()}${name.slice(1)}`, builtin]),
  ),
};

function goTypeOf(value: Value): string {
  return goTypes.get(typeOf(value))?.[0] ?? typeOf(value);
}

function kindOf(value: Value): string {
  return goTypes.get(typeOf(value))?.[1] ?? typeOf(value);
}

function copyOf(value: Value, budget: Budget, depth = 0): Value {
  const inner = budget.descend(depth);
  if (Array.isArray(value)) return value.map((item) => copyOf(item, budget, inner));
  if (!(value instanceof Dict)) return value;
  return Dict.of(value.entries(budget).map(([key, item]) => [key, copyOf(item, budget, inner)]));
}

/** To sprig, unlike to `==`, an int never equals a float. */
function includes(items: readonly Value[], wanted: Value, budget: Budget): boolean {
  return items.some((item) => isEqual(item, wanted, budget) && typeof item === typeof wanted);
}

function dictsIn(call: Call, first: number): Dict[] {
  return call.values.slice(first).map((_, index) => call.dict(first + index));
}

function selected(call: Call, isNamed: boolean): [string, Value][] {
  const names = new Set(call.values.slice(1));
  return call.entries(0).filter(([key]) => names.has(key) === isNamed);
}

/** Into the first map. Unless it `overwrites`, only an empty value is replaced, and never by nil. */
function merging(overwrites: boolean): Builtin {
  const merge = (kept: Value, offered: Value, budget: Budget, depth: number): Value => {
    if (!(kept instanceof Dict && offered instanceof Dict))
      return overwrites || isEmpty(kept, budget) ? offered : kept;
    const inner = budget.descend(depth);
    const changes = offered
      .entries(budget)
      .filter(([, value]) => overwrites || value !== null)
      .map(([key, value]) => [key, merge(kept.get(key) ?? null, value, budget, inner)] as const);
    return kept.replace([...kept.entries(budget), ...changes]);
  };
  return takes(oneOrMore, (call) =>
    dictsIn(call, 1).reduce((kept: Value, offered) => merge(kept, offered, call.budget, 0), call.dict(0)),
  );
}
