import type { BelayError } from '@belay/core';
import { Version } from '@belay/core/semver';
import type { Budget } from '../budget.ts';
import { failure } from '../errors.ts';
import { Duration, Instant } from '../time/instant.ts';
import { isNumber, Dict, numeric, typeOf, type Value } from './values.ts';

export interface EvalEnv {
  readonly budget: Budget;
  readonly now: number;
  /** The next of a sequence of numbers from 0 up to 1 that the seed decides. */
  readonly random: () => number;
}

/** What `#`, `#index` and `#acc` stand for. */
export interface Iteration {
  readonly item: Value;
  readonly index: number;
  readonly accumulator?: Value;
}

export interface Builtin {
  readonly min: number;
  readonly max: number;
  /** Whether its second argument is evaluated once for each item of the first. */
  readonly hasPredicate?: boolean;
  readonly apply: (call: Call) => Value;
}

export type Library = Readonly<Record<string, Builtin>>;

/** For `takes`: any number of arguments, and at least one. */
export const zeroOrMore = [0, Infinity] as const;
export const oneOrMore = [1, Infinity] as const;

/** A built-in function with this many arguments, or a range of them. */
export function takes(count: number | readonly [number, number], apply: Builtin['apply']): Builtin {
  const [min, max] = typeof count === 'number' ? [count, count] : count;
  return { min, max, apply };
}

/** The arguments of one call, each checked as it is read. */
export class Call {
  readonly name: string;
  readonly values: readonly Value[];
  readonly env: EvalEnv;
  readonly budget: Budget;
  readonly predicate: (iteration: Iteration) => Value;

  constructor(
    name: string,
    values: readonly Value[],
    env: EvalEnv,
    predicate: (iteration: Iteration) => Value = ({ item }) => item,
  ) {
    this.name = name;
    this.values = values;
    this.env = env;
    this.budget = env.budget;
    this.predicate = predicate;
  }

  has(index: number): boolean {
    return index < this.values.length;
  }

  value(index: number): Value {
    return this.values[index] ?? null;
  }

  /** `omitted` is the default of an optional argument. */
  text(index: number, omitted?: string): string {
    const value = this.has(index) ? this.value(index) : (omitted ?? null);
    if (typeof value === 'string') return value;
    throw this.mismatch('a string', value);
  }

  float(index: number): number {
    const value = numeric(this.value(index));
    if (isNumber(value)) return Number(value);
    throw this.mismatch('a number', value);
  }

  /** A whole float counts too, since every number from JSON is a float. */
  integer(index: number): number {
    const value = numeric(this.value(index));
    if (isNumber(value) && Number.isInteger(Number(value))) return Number(value);
    throw this.mismatch('an int', value);
  }

  list(index: number): Value[] {
    const value = this.value(index);
    if (Array.isArray(value)) return value;
    throw this.mismatch('an array', value);
  }

  dict(index: number): Dict {
    const value = this.value(index);
    if (value instanceof Dict) return value;
    throw this.mismatch('a map', value);
  }

  /** The entries of a map, sorted by key. */
  entries(index: number): [string, Value][] {
    return this.dict(index).entries(this.budget);
  }

  instant(index: number): Instant {
    const value = this.value(index);
    if (value instanceof Instant) return value;
    throw this.mismatch('a date', value);
  }

  duration(index: number): Duration {
    const value = this.value(index);
    if (value instanceof Duration) return value;
    throw this.mismatch('a duration', value);
  }

  version(index: number): Version {
    const value = this.value(index);
    if (value instanceof Version) return value;
    throw this.mismatch('a sprig.semver()', value);
  }

  mismatch(wanted: string, value: Value): BelayError {
    const isUnconverted = typeof value === 'string' && /int|number/.test(wanted);
    return failure(
      `${this.name}() needs ${wanted}, not ${typeOf(value)}`,
      isUnconverted ? conversionRemedy : undefined,
    );
  }
}

export const conversionRemedy = 'Parameters are strings: convert one with asInt() or asFloat().';
