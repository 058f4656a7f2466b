import { failure } from '../../errors.ts';
import { oneOrMore, takes, type Builtin, type Call, type Library } from '../call.ts';
import { int64, isNumber, type Value } from '../values.ts';
import { flattened } from './collections.ts';
import { floatFrom, integerFrom } from './conversions.ts';

export const numbers: Library = {
  abs: takes(1, (call) => {
    const value = call.value(0);
    return typeof value === 'bigint' ? int64(value < 0n ? -value : value) : Math.abs(call.float(0));
  }),
  ceil: takes(1, (call) => Math.ceil(call.float(0))),
  floor: takes(1, (call) => Math.floor(call.float(0))),
  round: takes(1, (call) => rounded(call.float(0))),
  max: takes(oneOrMore, (call) =>
    numbersIn(call).reduce<bigint | number | null>((a, b) => (a === null || b > a ? b : a), null),
  ),
  min: takes(oneOrMore, (call) =>
    numbersIn(call).reduce<bigint | number | null>((a, b) => (a === null || b < a ? b : a), null),
  ),
  mean: takes(oneOrMore, (call) => mean(numbersIn(call).map(Number))),
  median: takes(oneOrMore, (call) => {
    const sorted = numbersIn(call)
      .map(Number)
      .toSorted((a, b) => a - b);
    return mean(sorted.slice(Math.ceil(sorted.length / 2) - 1, Math.floor(sorted.length / 2) + 1));
  }),
  bitand: bitwise((a, b) => a & b),
  bitor: bitwise((a, b) => a | b),
  bitxor: bitwise((a, b) => a ^ b),
  bitnand: bitwise((a, b) => a & ~b),
  bitshl: bitwise((a, b) => a << shift(b)),
  bitshr: bitwise((a, b) => a >> shift(b)),
  bitushr: bitwise((a, b) => BigInt.asUintN(64, a) >> shift(b)),
  bitnot: takes(1, (call) => ~exactAt(call, 0)),
};

/** Sprig converts what it is given, and what it cannot convert is 0. */
export const sprigNumbers: Library = {
  int: takes(1, (call) => looseInteger(call.value(0))),
  int64: takes(1, (call) => looseInteger(call.value(0))),
  atoi: takes(1, (call) => integerFrom(call.text(0)) ?? 0n),
  float64: takes(1, (call) => looseFloat(call.value(0))),
  add: onIntegers(oneOrMore, (a, b) => a + b),
  add1: takes(1, (call) => int64(looseInteger(call.value(0)) + 1n)),
  sub: onIntegers(2, (a, b) => a - b),
  mul: onIntegers(oneOrMore, (a, b) => a * b),
  div: onIntegers(2, (a, b) => a / divisor(b)),
  mod: onIntegers(2, (a, b) => a % divisor(b)),
  max: onIntegers(oneOrMore, (a, b) => (b > a ? b : a)),
  min: onIntegers(oneOrMore, (a, b) => (b < a ? b : a)),
  addf: onDecimals((a, b) => a + b),
  subf: onDecimals((a, b) => a - b),
  mulf: onDecimals((a, b) => a * b),
  divf: onDecimals((a, b) => a / b),
  maxf: onDecimals((a, b) => Math.max(a, b)),
  minf: onDecimals((a, b) => Math.min(a, b)),
  ceil: takes(1, (call) => Math.ceil(looseFloat(call.value(0)))),
  floor: takes(1, (call) => Math.floor(looseFloat(call.value(0)))),
  round: takes(
    2,
    (call) => rounded(looseFloat(call.value(0)) * 10 ** call.integer(1)) / 10 ** call.integer(1),
  ),
  randInt: takes(2, (call) => {
    const [min, end] = [call.integer(0), call.integer(1)];
    if (end > min) return BigInt(min + Math.floor(call.env.random() * (end - min)));
    throw failure(`${call.name}() needs a maximum above its minimum`);
  }),
  until: takes(1, (call) => range(call, 0, call.integer(0), Math.sign(call.integer(0)))),
  untilStep: takes(3, (call) => range(call, call.integer(0), call.integer(1), call.integer(2))),
  seq: takes([1, 3], (call) => {
    const [first, last] = [call.has(1) ? call.integer(0) : 1, call.integer(call.values.length - 1)];
    const direction = last < first ? -1 : 1;
    return range(call, first, last + direction, call.has(2) ? call.integer(1) : direction).join(' ');
  }),
};

function numbersIn(call: Call): (bigint | number)[] {
  return flattened(call.values, call.budget).map((value) => {
    if (isNumber(value)) return value;
    throw call.mismatch('numbers', value);
  });
}

function mean(values: readonly number[]): number {
  return values.reduce((sum, value) => sum + value, 0) / (values.length || 1);
}

/** Halves go away from zero. */
function rounded(value: number): number {
  return Math.sign(value) * Math.round(Math.abs(value));
}

function exactAt(call: Call, index: number): bigint {
  const value = call.value(index);
  return typeof value === 'bigint' ? value : int64(BigInt(call.integer(index)));
}

function bitwise(combine: (a: bigint, b: bigint) => bigint): Builtin {
  return takes(2, (call) => int64(combine(exactAt(call, 0), exactAt(call, 1))));
}

function shift(count: bigint): bigint {
  if (count < 0n) throw failure(`cannot shift by ${count}`);
  return count > 64n ? 64n : count;
}

function divisor(value: bigint): bigint {
  if (value === 0n) throw failure('integer divide by zero');
  return value;
}

function looseInteger(value: Value): bigint {
  if (typeof value === 'boolean') return BigInt(value);
  return integerFrom(typeof value === 'string' ? value.replace(/\.0+$/, '') : value) ?? 0n;
}

function looseFloat(value: Value): number {
  return typeof value === 'boolean' ? Number(value) : (floatFrom(value) ?? 0);
}

function onIntegers(count: number | typeof oneOrMore, combine: (a: bigint, b: bigint) => bigint): Builtin {
  return takes(count, ({ values }) => values.map(looseInteger).reduce((a, b) => int64(combine(a, b))));
}

/** Sprig calculates in decimals, so that 0.1 + 0.2 is 0.3. */
function onDecimals(combine: (a: number, b: number) => number): Builtin {
  return takes(oneOrMore, ({ values }) =>
    values.map(looseFloat).reduce((a, b) => Number(combine(a, b).toPrecision(16))),
  );
}

function range({ budget }: Call, first: number, end: number, step: number): bigint[] {
  const length = step === 0 ? 0 : Math.max(Math.ceil((end - first) / step), 0);
  budget.spend(length);
  return Array.from({ length }, (_, index) => BigInt(first) + BigInt(index) * BigInt(step));
}
