import { parseCel, type CelCondition } from './cel/condition.ts';
import type { Role } from './clause.ts';
import { checkLength, parseFailure } from './parse-error.ts';
import { parseSelector } from './selector/parse.ts';
import type { Selector } from './selector/syntax.ts';
import { warningsAbout } from './selector/warnings.ts';
import type { Lane } from './worker-client.ts';

export interface Condition {
  readonly text: string;
  /** Valid spellings that probably do not mean what their author thinks. */
  readonly warnings: readonly string[];
  /** For `judge`. */
  readonly parsed: Selector | CelCondition;
}

/** Rejects with `InvalidCondition`, whose reason starts as Argo's and names the column and the fix. */
export async function parseCondition(text: string, role: Role, lane?: Lane): Promise<Condition> {
  try {
    checkLength(text);
    const prefix = /^\s*cel:/.exec(text)?.[0];
    if (prefix !== undefined)
      return { text, warnings: [], parsed: await parseCel(text, prefix.length, lane) };
    return selectorCondition(text, role);
  } catch (thrown) {
    const what = role === 'success' ? 'success condition' : 'fail condition';
    throw parseFailure(thrown, 'InvalidCondition', what, text);
  }
}

/** The steps of a fan-out mostly wait for the same text, so they share what it was parsed to. */
const selectors = new Map<string, Condition>();
const selectorsKept = 64;

function selectorCondition(text: string, role: Role): Condition {
  const key = `${role} ${text}`;
  const known = selectors.get(key);
  if (known !== undefined) return known;
  const parsed = parseSelector(text, role);
  const condition = { text, warnings: warningsAbout(parsed, role), parsed };
  if (selectors.size >= selectorsKept) selectors.clear();
  selectors.set(key, condition);
  return condition;
}
