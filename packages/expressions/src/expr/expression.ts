import { sha256 } from '@noble/hashes/sha2.js';
import { Budget } from '../budget.ts';
import { evaluate } from './interpreter.ts';
import { functions, refusedFunctions } from './library/functions.ts';
import { asBoolean } from './operators.ts';
import { parse } from './parser.ts';
import { toJson } from './print.ts';
import { variablesOf, type VariableUse } from './syntax.ts';
import { Dict, type LazyMap, type Value } from './values.ts';

/** All that an expression can depend on. */
export interface ExpressionContext {
  readonly variables: LazyMap;
  readonly now: number;
  /** Decides the random values. */
  readonly seed: string;
  /** Is called when the expression reads the time or draws a random value. */
  readonly onVolatile?: (() => void) | undefined;
}

const dialect = { functions, refusedFunctions };

/** The result as a tag inserts it: a string bare, anything else as JSON. Undefined for nil. */
export function evaluateExpression(source: string, context: ExpressionContext): string | undefined {
  const budget = new Budget();
  const value = valueOf(source, context, budget);
  if (value === null || typeof value === 'string') return value ?? undefined;
  const json = toJson(value, budget);
  return json.startsWith('"') ? json.slice(1, -1) : json;
}

export function evaluateCondition(source: string, context: ExpressionContext): boolean {
  return asBoolean(valueOf(source, context, new Budget()));
}

/** The variables that it names. Throws `InvalidExpression` for what can be seen to be wrong without their values. */
export function inspectExpression(source: string): VariableUse[] {
  return variablesOf(parse(source, dialect));
}

function valueOf(
  source: string,
  { variables, now, seed, onVolatile }: ExpressionContext,
  budget: Budget,
): Value {
  let draws = 0;
  const random = (): number => {
    budget.spend(10);
    onVolatile?.();
    const { buffer } = sha256(new TextEncoder().encode(`${seed}/${draws++}`));
    return Number(new DataView(buffer).getBigUint64(0) >> 11n) / 2 ** 53;
  };
  const frame = {
    env: {
      budget,
      random,
      get now(): number {
        onVolatile?.();
        return now;
      },
    },
    variables: Dict.over(variables),
    local: () => null,
  };
  return evaluate(parse(source, dialect), frame);
}
