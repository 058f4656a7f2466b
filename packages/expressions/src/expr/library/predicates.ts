import { failure } from '../../errors.ts';
import { takes, type Builtin, type Call, type Library } from '../call.ts';
import { asBoolean, operate } from '../operators.ts';
import { toText } from '../print.ts';
import { Dict, type Value } from '../values.ts';
import { sorted } from './collections.ts';

type Test = (item: Value, index: number) => boolean;

export const predicates: Library = {
  all: testing((items, test) => items.every(test)),
  any: testing((items, test) => items.some(test)),
  none: testing((items, test) => !items.some(test)),
  one: testing((items, test) => items.filter(test).length === 1),
  filter: testing((items, test) => items.filter(test)),
  find: testing((items, test) => items.find(test) ?? null),
  findLast: testing((items, test) => items.findLast(test) ?? null),
  findIndex: testing((items, test) => indexOrNil(items.findIndex(test))),
  findLastIndex: testing((items, test) => indexOrNil(items.findLastIndex(test))),
  count: { ...testing((items, test) => BigInt(items.filter(test).length)), min: 1 },
  map: looping(2, mapped),
  sum: looping([1, 2], (call) =>
    mapped(call).reduce((sum: Value, value) => operate('+', sum, value, call.budget), 0n),
  ),
  sortBy: looping([2, 3], (call) => sorted(call, 2)),
  groupBy: looping(2, (call) => {
    const groups = new Map<string, Value[]>();
    for (const [index, item] of call.list(0).entries()) {
      const key = toText(call.predicate({ item, index }), call.budget);
      const group = groups.get(key) ?? [];
      group.push(item);
      groups.set(key, group);
    }
    return Dict.of(groups);
  }),
  reduce: looping([2, 3], (call) => {
    const step = (accumulator: Value, item: Value, index: number): Value =>
      call.predicate({ item, index, accumulator });
    if (call.has(2)) return call.list(0).reduce(step, call.value(2));
    if (call.list(0).length > 0) return call.list(0).reduce(step);
    throw failure('reduce() of an empty array needs a value to start with');
  }),
};

function looping(count: number | readonly [number, number], apply: Builtin['apply']): Builtin {
  return { ...takes(count, apply), hasPredicate: true };
}

function testing(apply: (items: readonly Value[], test: Test) => Value): Builtin {
  return looping(2, (call) =>
    apply(call.list(0), (item, index) => asBoolean(call.predicate({ item, index }))),
  );
}

function mapped(call: Call): Value[] {
  return call.list(0).map((item, index) => call.predicate({ item, index }));
}

function indexOrNil(index: number): Value {
  return index < 0 ? null : BigInt(index);
}
