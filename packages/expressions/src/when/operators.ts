import { byCodePoint } from '@belay/core';
import type { Budget } from '../budget.ts';
import { floatText } from '../expr/print.ts';
import { excerpt, failure } from '../errors.ts';
import { matches } from '../pattern.ts';
import { quotingRemedy, type Operand } from './tokens.ts';

/** Null is what `false ? x` gives. */
export type Result = Operand | null | readonly Result[];

/** Undefined for operands of the wrong types. */
type Operator = (left: Result, right: Result, budget: Budget) => Result | undefined;

function numeric(combine: (a: number, b: number) => number): Operator {
  return (a, b) => (typeof a === 'number' && typeof b === 'number' ? combine(a, b) : undefined);
}

function bitwise(combine: (a: bigint, b: bigint) => bigint): Operator {
  const whole = (value: number): bigint => BigInt(Number.isFinite(value) ? Math.trunc(value) : 0);
  return numeric((a, b) => Number(BigInt.asIntN(64, combine(whole(a), whole(b)))));
}

function ordering(holds: (order: number) => boolean): Operator {
  return (a, b) => {
    if (typeof a === 'string' && typeof b === 'string') return holds(byCodePoint(a, b));
    return typeof a === 'number' && typeof b === 'number' ? holds(a === b ? 0 : a - b) : undefined;
  };
}

function matching(wanted: boolean): Operator {
  return (a, b, budget) =>
    typeof a === 'string' && typeof b === 'string' ? matches(a, b, budget) === wanted : undefined;
}

const logical: Operator = (a, b) => (typeof a === 'boolean' && typeof b === 'boolean' ? b : undefined);
const sum = numeric((a, b) => a + b);
const places = (count: bigint): bigint => (count < 0n || count > 64n ? 64n : count);

const operators = new Map(
  Object.entries<Operator>({
    '?': (a, b) => (typeof a === 'boolean' ? b : undefined),
    ':': (_, b) => b,
    '??': (_, b) => b,
    '&&': logical,
    '||': logical,
    '==': (a, b) => isSame(a, b),
    '!=': (a, b) => !isSame(a, b),
    '<': ordering((order) => order < 0),
    '<=': ordering((order) => order <= 0),
    '>': ordering((order) => order > 0),
    '>=': ordering((order) => order >= 0),
    '=~': matching(true),
    '!~': matching(false),
    in: (a, b) => (isList(b) ? b.includes(a) : undefined),
    '&': bitwise((a, b) => a & b),
    '|': bitwise((a, b) => a | b),
    '^': bitwise((a, b) => a ^ b),
    '<<': bitwise((a, b) => a << places(b)),
    '>>': bitwise((a, b) => a >> places(b)),
    '+': (a, b, budget) =>
      typeof a === 'string' || typeof b === 'string' ? textOf(a) + textOf(b) : sum(a, b, budget),
    '-': numeric((a, b) => a - b),
    '*': numeric((a, b) => a * b),
    '/': numeric((a, b) => a / b),
    '%': numeric((a, b) => a % b),
    '**': numeric((a, b) => a ** b),
  }),
);

/** `right` is evaluated only if the result depends on it. */
export function operate(operator: string, left: Result, right: () => Result, budget: Budget): Result {
  if ((operator === '&&' && left === false) || (operator === '||' && left === true)) return left;
  if ((operator === ':' || operator === '??') && left !== null) return left;
  if (operator === '?' && left === false) return null;
  const second = right();
  if (typeof left === 'string') budget.spendOnText(left.length);
  const result = operators.get(operator)?.(left, second, budget);
  if (result !== undefined) return result;
  const remedy = operator === 'in' ? 'A list has at least two items.' : quotingRemedy;
  throw failure(`'${operator}' cannot be used on ${describe(left)} and ${describe(second)}`, remedy);
}

export function operateOnOne(operator: string, value: Result): Result {
  if (operator === '!' && typeof value === 'boolean') return !value;
  if (operator !== '!' && typeof value === 'number')
    return operator === '-' ? -value : -Math.trunc(value) - 1;
  throw failure(`'${operator}' cannot be used on ${describe(value)}`, quotingRemedy);
}

export function describe(value: Result): string {
  if (typeof value === 'string') return `the string ${excerpt(value)}`;
  return isList(value) ? 'a list' : textOf(value);
}

function isList(value: Result): value is readonly Result[] {
  return Array.isArray(value);
}

function isSame(a: Result, b: Result): boolean {
  return isList(a) && isList(b)
    ? a.length === b.length && a.every((item, index) => isSame(item, b[index] ?? null))
    : a === b;
}

function textOf(value: Result): string {
  if (isList(value)) return `[${value.map(textOf).join(' ')}]`;
  return typeof value === 'number' ? floatText(value) : String(value ?? '<nil>');
}
