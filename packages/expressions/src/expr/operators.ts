import type { Budget } from '../budget.ts';
import { failure } from '../errors.ts';
import { matches } from '../pattern.ts';
import { Duration, Instant } from '../time/instant.ts';
import { conversionRemedy } from './call.ts';
import { toText } from './print.ts';
import { int64, isEqual, isNumber, numeric, orderOf, Dict, typeOf, type Value } from './values.ts';

/** Undefined for operands of the wrong types. */
type Operator = (left: Value, right: Value, budget: Budget) => Value | undefined;

function arithmetic(
  onIntegers: ((a: bigint, b: bigint) => bigint) | undefined,
  onFloats: (a: number, b: number) => number,
): Operator {
  return (a, b) => {
    if (onIntegers && typeof a === 'bigint' && typeof b === 'bigint') return int64(onIntegers(a, b));
    return isNumber(a) && isNumber(b) ? onFloats(Number(a), Number(b)) : undefined;
  };
}

function ordering(holds: (order: number) => boolean): Operator {
  return (a, b) => {
    const order = orderOf(a, b);
    return order === undefined ? undefined : holds(order);
  };
}

function textual(test: (a: string, b: string, budget: Budget) => boolean): Operator {
  return (a, b, budget) =>
    a === null ? false : typeof a === 'string' && typeof b === 'string' ? test(a, b, budget) : undefined;
}

const sum = arithmetic(
  (a, b) => a + b,
  (a, b) => a + b,
);
const difference = arithmetic(
  (a, b) => a - b,
  (a, b) => a - b,
);
const product = arithmetic(
  (a, b) => a * b,
  (a, b) => a * b,
);

const add: Operator = (a, b, budget) => {
  if (typeof a === 'string' && typeof b === 'string') {
    budget.spendOnText(a.length + b.length);
    return a + b;
  }
  if (a instanceof Duration && b instanceof Duration) return new Duration(a.nanoseconds + b.nanoseconds);
  if (a instanceof Instant && b instanceof Duration) return a.plus(b);
  return a instanceof Duration && b instanceof Instant ? b.plus(a) : sum(a, b, budget);
};

const subtract: Operator = (a, b, budget) => {
  if (a instanceof Instant && b instanceof Instant) return a.since(b);
  return b instanceof Duration ? add(a, new Duration(-b.nanoseconds), budget) : difference(a, b, budget);
};

function scaled({ nanoseconds }: Duration, factor: bigint | number): Value {
  if (typeof factor === 'bigint') return new Duration(nanoseconds * factor);
  const length = Math.trunc(Number(nanoseconds) * factor);
  if (Math.abs(length) < 2 ** 63) return new Duration(BigInt(length));
  throw failure('a duration is longer than 292 years');
}

const multiply: Operator = (a, b, budget) => {
  if (a instanceof Duration && isNumber(b)) return scaled(a, b);
  if (a instanceof Duration && b instanceof Duration) return scaled(a, b.nanoseconds);
  return isNumber(a) && b instanceof Duration ? multiply(b, a, budget) : product(a, b, budget);
};

const remainder: Operator = (a, b) => {
  if (typeof a !== 'bigint' || typeof b !== 'bigint') return undefined;
  if (b === 0n) throw failure('integer divide by zero');
  return a % b;
};

const range: Operator = (a, b, budget) => {
  if (typeof a !== 'bigint' || typeof b !== 'bigint') return undefined;
  const length = Math.max(Number(b - a) + 1, 0);
  budget.spend(length);
  return Array.from({ length }, (_, index) => a + BigInt(index));
};

const isIn: Operator = (a, b, budget) => {
  if (Array.isArray(b)) return b.some((item) => isEqual(a, item, budget));
  if (b instanceof Dict) return b.get(toText(a, budget)) !== undefined;
  return b === null ? false : undefined;
};

const operators = new Map(
  Object.entries<Operator>({
    '+': add,
    '-': subtract,
    '*': multiply,
    '/': arithmetic(undefined, (a, b) => a / b),
    '**': arithmetic(undefined, (a, b) => a ** b),
    '%': remainder,
    '..': range,
    '==': (a, b, budget) => isEqual(a, b, budget),
    '!=': (a, b, budget) => !isEqual(a, b, budget),
    '<': ordering((order) => order < 0),
    '<=': ordering((order) => order <= 0),
    '>': ordering((order) => order > 0),
    '>=': ordering((order) => order >= 0),
    in: isIn,
    matches: textual(matches),
    contains: textual((a, b) => a.includes(b)),
    startsWith: textual((a, b) => a.startsWith(b)),
    endsWith: textual((a, b) => a.endsWith(b)),
  }),
);

/** Any binary operator that needs both of its operands. */
export function operate(operator: string, left: Value, right: Value, budget: Budget): Value {
  if (typeof left === 'string') budget.spendOnText(left.length);
  const result = operators.get(operator)?.(numeric(left), numeric(right), budget);
  if (result !== undefined) return result;
  const isUnconverted = [left, right].some((value) => typeof value === 'string') && !/[a-z]/.test(operator);
  throw failure(
    `invalid operation: ${typeOf(left)} ${operator} ${typeOf(right)}`,
    isUnconverted ? conversionRemedy : undefined,
  );
}

export function operateOnOne(operator: string, value: Value): Value {
  if (operator === '!') return !asBoolean(value);
  if (typeof value === 'bigint') return operator === '-' ? int64(-value) : value;
  if (typeof value === 'number') return operator === '-' ? -value : value;
  if (value instanceof Duration) return operator === '-' ? new Duration(-value.nanoseconds) : value;
  throw failure(`invalid operation: ${operator}${typeOf(value)}`);
}

export function asBoolean(value: Value): boolean {
  if (typeof value === 'boolean') return value;
  throw failure(
    `a condition is ${typeOf(value)}, not true or false`,
    typeof value === 'string' ? "Compare it, as in x == 'true'." : undefined,
  );
}
