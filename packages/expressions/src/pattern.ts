import { BelayError, messageOf } from '@belay/core';
import { RE2JS } from 're2js';
import type { Budget } from './budget.ts';
import { excerpt, failure } from './errors.ts';

const longestPattern = 2000;

/**
 * Compiles a regular expression as Go reads it, and charges the budget for one pass over `subject`. RE2 never
 * backtracks.
 */
export function patternFor(source: string, subject: string, budget: Budget): RE2JS {
  if (source.length > longestPattern) {
    throw new BelayError('LimitExceeded', `a regular expression is longer than ${longestPattern} characters`);
  }
  const pattern = compile(source);
  budget.spend(pattern.programSize() * 4);
  spendOnPass(pattern, subject.length, budget);
  return pattern;
}

export function spendOnPass(pattern: RE2JS, length: number, budget: Budget): void {
  budget.spend((pattern.programSize() * length) / 32);
}

export function matches(subject: string, source: string, budget: Budget): boolean {
  return patternFor(source, subject, budget).matcher(subject).find();
}

function compile(source: string): RE2JS {
  try {
    return RE2JS.compile(source);
  } catch (error) {
    throw failure(`${excerpt(source)} is not a regular expression: ${messageOf(error)}`);
  }
}
