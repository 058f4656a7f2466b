// The scripts of JSONPath filters. An operand is a number wherever its text reads as one, and otherwise text.
import { tryParseJson } from '@belay/core';
import type { Budget } from '../budget.ts';
import { toText } from '../expr/print.ts';
import { Dict, fromJson, isEqual, isNumber, type Value } from '../expr/values.ts';
import { matches } from '../pattern.ts';
import type { Path, Script } from './syntax.ts';

type Follow = (path: Path) => Value | undefined;

const onNumbers = new Map(
  Object.entries<(a: number, b: number) => Value | undefined>({
    '<': (a, b) => a < b,
    '<=': (a, b) => a <= b,
    '>': (a, b) => a > b,
    '>=': (a, b) => a >= b,
    '+': (a, b) => a + b,
    '-': (a, b) => a - b,
    '*': (a, b) => a * b,
    '/': (a, b) => a / b,
    '**': (a, b) => a ** b,
    '%': (a, b) => (Number.isInteger(a) && Number.isInteger(b) && b !== 0 ? a % b : undefined),
  }),
);

/** Undefined if any part of it reads what is not there, or has the wrong type, even beside `||`. What is not there is in no list. */
export function evaluateScript(script: Script, follow: Follow, budget: Budget): Value | undefined {
  budget.spend(1);
  if (script.kind === 'path') return follow(script.path);
  if (script.kind === 'literal') return literalOf(script.text, budget);
  if (script.kind === 'not') {
    const operand = booleanOf(evaluateScript(script.operand, follow, budget));
    return operand === undefined ? undefined : !operand;
  }
  const [left, right] = [script.left, script.right].map((side) => evaluateScript(side, follow, budget));
  if (right === undefined) return undefined;
  if (script.operator.endsWith('in')) {
    const isIn = childrenOf(right, budget)?.some((item) => left !== undefined && isEqual(left, item, budget));
    return isIn === undefined ? undefined : isIn === (script.operator === 'in');
  }
  return left === undefined ? undefined : operate(script.operator, left, right, budget);
}

function operate(operator: string, left: Value, right: Value, budget: Budget): Value | undefined {
  switch (operator) {
    case '||':
    case '&&': {
      const sides = [booleanOf(left), booleanOf(right)];
      if (sides.includes(undefined)) return undefined;
      return operator === '||' ? sides.includes(true) : !sides.includes(false);
    }
    case '==':
    case '!=':
      return isEqual(left, right, budget) === (operator === '==');
    case '=~':
      return matches(toText(left, budget), toText(right, budget), budget);
    default:
      return isNumber(left) && isNumber(right)
        ? onNumbers.get(operator)?.(Number(left), Number(right))
        : undefined;
  }
}

function literalOf(text: string, budget: Budget): Value | undefined {
  budget.spend(text.length / 8);
  if (/^(["']).*\1$/s.test(text)) return text.slice(1, -1);
  if (text === 'nil') return null;
  if (!Number.isNaN(Number(text))) return Number(text);
  const json = tryParseJson(text) ?? (text === 'null' ? null : tryParseJson(text.replaceAll("'", '"')));
  return json === undefined ? undefined : fromJson(json, 'floats');
}

function booleanOf(value: Value | undefined): boolean | undefined {
  if (value === true || value === 1 || value === 1n) return true;
  return value === false || value === 0 || value === 0n || value === null ? false : undefined;
}

/** The items of a list, or the values of a map in the order of their keys. */
export function childrenOf(value: Value, budget: Budget): Value[] | undefined {
  if (value instanceof Dict) return value.entries(budget).map(([, child]) => child);
  return Array.isArray(value) ? value : undefined;
}
