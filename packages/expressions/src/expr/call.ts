import type { BelayError } from '@belay/core';
import type { Budget } from '../budget.ts';
import { failure } from '../faults.ts';
import { Duration, Instant } from '../time/instant.ts';
import { isNumber, Table, typeOf, type Value } from './values.ts';

export interface Surroundings {
  readonly budget: Budget;
  readonly now: number;
  /** The next of a sequence of numbers from 0 up to 1 that the seed decides. */
  readonly random: () => number;
}

/** What `#`, `#index` and `#acc` stand for. */
export interface Turn {
  readonly item: Value;
  readonly index: number;
  readonly accumulator?: Value;
}

export interface Builtin {
  readonly least: number;
  readonly most: number;
  /** Whether its second argument is evaluated once for each item of the first. */
  readonly hasPredicate?: boolean;
  readonly apply: (call: Call) => Value;
}

export type Library = Readonly<Record<string, Builtin>>;

export function takes(count: number | readonly [number, number], apply: Builtin['apply']): Builtin {
  const [least, most] = typeof count === 'number' ? [count, count] : count;
  return { least, most, apply };
}

/** The arguments of one call, each checked as it is read. */
export class Call {
  readonly name: string;
  readonly values: readonly Value[];
  readonly surroundings: Surroundings;
  readonly budget: Budget;
  readonly predicate: (turn: Turn) => Value;

  constructor(
    name: string,
    values: readonly Value[],
    surroundings: Surroundings,
    predicate: (turn: Turn) => Value = ({ item }) => item,
  ) {
    this.name = name;
    this.values = values;
    this.surroundings = surroundings;
    this.budget = surroundings.budget;
    this.predicate = predicate;
  }

  has(index: number): boolean {
    return index < this.values.length;
  }

  value(index: number): Value {
    return this.values[index] ?? null;
  }

  text(index: number): string {
    const value = this.value(index);
    if (typeof value === 'string') return value;
    throw this.mismatch('a string', value);
  }

  float(index: number): number {
    const value = this.value(index);
    if (isNumber(value)) return Number(value);
    throw this.mismatch('a number', value);
  }

  /** A whole float counts too, since every number from JSON is a float. */
  integer(index: number): number {
    const value = this.value(index);
    if (isNumber(value) && Number.isInteger(Number(value))) return Number(value);
    throw this.mismatch('an int', value);
  }

  list(index: number): Value[] {
    const value = this.value(index);
    if (Array.isArray(value)) return value;
    throw this.mismatch('an array', value);
  }

  table(index: number): Table {
    const value = this.value(index);
    if (value instanceof Table) return value;
    throw this.mismatch('a map', value);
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

  mismatch(wanted: string, value: Value): BelayError {
    const isUnconverted = typeof value === 'string' && /int|number/.test(wanted);
    return failure(
      `${this.name}() needs ${wanted}, not ${typeOf(value)}`,
      isUnconverted ? conversionRemedy : undefined,
    );
  }
}

export const conversionRemedy = 'Parameters are strings: convert one with asInt() or asFloat().';
