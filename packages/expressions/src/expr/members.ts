import { BelayError } from '@belay/core';
import type { Budget } from '../budget.ts';
import { sliceBytes } from '../bytes.ts';
import { excerpt, failure } from '../errors.ts';
import { isNumber, Dict, typeOf, type Value } from './values.ts';

/** Maps of variables whose keys are data, so that a missing one is nil, as in any other map. */
const openEnded = /\.(labels|annotations)\.$/;

/** `of[key]`. A variable that is not there is an `UnresolvedTag`, unless the expression provides for that. */
export function memberOf(of: Value, key: Value, isGuarded: boolean): Value {
  if (of instanceof Dict && typeof key === 'string') {
    const value = of.get(key);
    if (value !== undefined || isGuarded || of.prefix === undefined || openEnded.test(of.prefix))
      return value ?? null;
    throw new BelayError('UnresolvedTag', `${of.prefix}${key} has no value`, {
      remedy: "Check its name, or give it a default with '??'.",
    });
  }
  // The keys that groupBy() and fromPairs() make are kept as text.
  if (of instanceof Dict && (key === null || typeof key === 'boolean' || isNumber(key)))
    return of.get(String(key)) ?? null;
  if (of === null && isGuarded) return null;
  if (Array.isArray(of) && isNumber(key)) {
    const item = of.at(Number(key));
    if (item !== undefined) return item;
    throw failure(`index ${key} is out of range: the array has ${of.length} items`);
  }
  const name = typeof key === 'string' ? excerpt(key) : typeOf(key);
  throw failure(
    `cannot fetch ${name} from ${typeOf(of)}`,
    typeof of === 'string' ? 'Read JSON with fromJSON() or jsonpath().' : undefined,
  );
}

export function sliceOf(of: Value, from: Value, to: Value, budget: Budget): Value {
  if (typeof of !== 'string' && !Array.isArray(of)) throw failure(`cannot slice ${typeOf(of)}`);
  const [start, end] = [from, to].map((bound) => {
    if (bound === null || isNumber(bound)) return bound === null ? undefined : Number(bound);
    throw failure(`a slice needs numbers, not ${typeOf(bound)}`);
  });
  if (typeof of === 'string') budget.spendOnText(of.length);
  else budget.spend(of.length / 8);
  return typeof of === 'string' ? sliceBytes(of, budget, start, end) : of.slice(start, end);
}
