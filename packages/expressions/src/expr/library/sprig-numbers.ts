import { failure } from '../../errors.ts';
import { oneOrMore, takes, zeroOrMore, type Builtin, type Call, type Library } from '../call.ts';
import { toText } from '../print.ts';
import { int64, numeric, type Value } from '../values.ts';
import { floatFrom, integerFrom } from './conversions.ts';
import { decimalOf, floatOf, product, quotient, sum, type Decimal } from './decimal.ts';

const max = onIntegers(oneOrMore, (a, b) => (b > a ? b : a));

/** Sprig converts what it is given, and what it cannot convert is 0. */
export const sprigNumbers: Library = {
  int: takes(1, (call) => looseInteger(call.value(0))),
  int64: takes(1, (call) => looseInteger(call.value(0))),
  atoi: takes(1, (call) => integerFrom(call.text(0)) ?? 0n),
  float64: takes(1, (call) => looseFloat(call.value(0))),
  toDecimal: takes(1, (call) => {
    const [, sign, digits] = /^([+-]?)([0-7]+)$/.exec(toText(call.value(0), call.budget)) ?? [];
    return digits === undefined ? 0n : looseInteger(`${sign}0${digits}`);
  }),
  add: takes(zeroOrMore, ({ values }) => int64(values.map(looseInteger).reduce((a, b) => a + b, 0n))),
  add1: takes(1, (call) => int64(looseInteger(call.value(0)) + 1n)),
  sub: onIntegers(2, (a, b) => a - b),
  mul: onIntegers(oneOrMore, (a, b) => a * b),
  div: onIntegers(2, (a, b) => a / divisor(b)),
  mod: onIntegers(2, (a, b) => a % divisor(b)),
  max,
  biggest: max,
  min: onIntegers(oneOrMore, (a, b) => (b < a ? b : a)),
  addf: onDecimals(zeroOrMore, sum, [0]),
  add1f: onDecimals(1, sum, [1]),
  subf: onDecimals(oneOrMore, (a, b) => sum(a, { ...b, digits: -b.digits })),
  mulf: onDecimals(oneOrMore, product),
  divf: onDecimals(oneOrMore, quotient),
  maxf: takes(oneOrMore, ({ values }) => values.map(looseFloat).reduce((a, b) => Math.max(a, b))),
  minf: takes(oneOrMore, ({ values }) => values.map(looseFloat).reduce((a, b) => Math.min(a, b))),
  ceil: takes(1, (call) => Math.ceil(looseFloat(call.value(0)))),
  floor: takes(1, (call) => Math.floor(looseFloat(call.value(0)))),
  // The third argument is the fraction from which it rounds up. A negative number is always rounded down.
  round: takes([2, 3], (call) => {
    const scale = Number(`1e${call.integer(1)}`);
    const scaled = looseFloat(call.value(0)) * scale;
    return (
      (scaled % 1 >= (call.has(2) ? call.float(2) : 0.5) ? Math.ceil(scaled) : Math.floor(scaled)) / scale
    );
  }),
  until: takes(1, (call) => range(call, 0, call.integer(0), Math.sign(call.integer(0)))),
  untilStep: takes(3, (call) => range(call, call.integer(0), call.integer(1), call.integer(2))),
  seq: takes([1, 3], (call) => {
    const [first, last] = [call.has(1) ? call.integer(0) : 1, call.integer(call.values.length - 1)];
    const direction = last < first ? -1 : 1;
    return range(call, first, last + direction, call.has(2) ? call.integer(1) : direction).join(' ');
  }),
};

function divisor(value: bigint): bigint {
  if (value === 0n) throw failure('integer divide by zero');
  return value;
}

const goInteger = /^([+-]?)(0x(?:_?[\da-f])+|0b(?:_?[01])+|0o(?:_?[0-7])+|0(?:_?[0-7])*|[1-9](?:_?\d)*)$/i;

/** A text is read as Go's source is, so `010` is 8. A fraction is dropped. */
export function looseInteger(value: Value): bigint {
  if (typeof value === 'boolean') return BigInt(value);
  if (typeof value !== 'string') return integerFrom(value) ?? 0n;
  const whole = /^([+-]?\d*)\.\d*$/.exec(value)?.[1] ?? value;
  const [, sign, digits] = (whole.length < 200 && goInteger.exec(whole)) || [];
  const size = BigInt(digits?.replaceAll('_', '').replace(/^0(?=\d)/, '0o') ?? 0);
  const integer = sign === '-' ? -size : size;
  return int64(integer) === integer ? integer : 0n;
}

function looseFloat(value: Value): number {
  return typeof value === 'boolean' ? Number(value) : (floatFrom(numeric(value)) ?? 0);
}

type Count = Parameters<typeof takes>[0];

function onIntegers(count: Count, combine: (a: bigint, b: bigint) => bigint): Builtin {
  return takes(count, ({ values }) => values.map(looseInteger).reduce((a, b) => int64(combine(a, b))));
}

function onDecimals(
  count: Count,
  combine: (a: Decimal, b: Decimal) => Decimal,
  first: number[] = [],
): Builtin {
  return takes(count, ({ values, budget }) => {
    // Each operand can add some hundred digits.
    budget.spend(10 * values.length ** 2);
    return floatOf([...first, ...values.map(looseFloat)].map(decimalOf).reduce((a, b) => combine(a, b)));
  });
}

function range({ budget }: Call, first: number, end: number, step: number): bigint[] {
  const length = step === 0 ? 0 : Math.max(Math.ceil((end - first) / step), 0);
  budget.spend(length);
  return Array.from({ length }, (_, index) => BigInt(first) + BigInt(index) * BigInt(step));
}
