import { failure } from '../../errors.ts';
import { oneOrMore, takes, type Builtin, type Call, type Library } from '../call.ts';
import { int64, isNumber } from '../values.ts';
import { flattened } from './collections.ts';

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
