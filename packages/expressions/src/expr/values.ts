import { byCodePoint, entriesOf, isJsonObject, limits, type Json } from '@belay/core';
import { Version } from '@belay/core/semver';
import type { Budget } from '../budget.ts';
import { failure } from '../errors.ts';
import { CalendarValue } from '../time/calendar.ts';
import { Duration, Instant, Zone } from '../time/instant.ts';

/** A `bigint` is Go's int and a `number` its float. No value is a plain object, so no key reaches a prototype. */
export type Value =
  | null
  | boolean
  | bigint
  | number
  | string
  | Value[]
  | Dict
  | Instant
  | Duration
  | Zone
  | CalendarValue
  | Version;

export type Input = Json | Instant | LazyMap;

/** Variables that are read only when an expression uses them. */
export class LazyMap {
  readonly get: (key: string) => Input | undefined;
  readonly keys: () => Iterable<string>;

  constructor(get: (key: string) => Input | undefined, keys: () => Iterable<string>) {
    this.get = get;
    this.keys = keys;
  }

  static of(entries: Iterable<readonly [string, Input]>): LazyMap {
    const values = new Map(entries);
    return new LazyMap(
      (key) => values.get(key),
      () => values.keys(),
    );
  }
}

interface Entries {
  get(key: string): Value | undefined;
  keys(): Iterable<string>;
}

/** The language's map. */
export class Dict {
  #entries: Entries;
  /** For a map of variables, its own name with a final dot. */
  readonly prefix: string | undefined;

  constructor(entries: Entries, prefix?: string) {
    this.#entries = entries;
    this.prefix = prefix;
  }

  static of(entries: Iterable<readonly [string, Value]>): Dict {
    return new Dict(new Map(entries));
  }

  static over(variables: LazyMap, prefix = ''): Dict {
    const get = (key: string): Value | undefined => {
      const input = variables.get(key);
      if (input instanceof LazyMap) return Dict.over(input, `${prefix}${key}.`);
      return input === undefined || input instanceof Instant ? input : fromJson(input, 'integers');
    };
    return new Dict({ get, keys: variables.keys }, prefix);
  }

  get(key: string): Value | undefined {
    return this.#entries.get(key);
  }

  /** Sprig changes maps in place. A map of variables is a view, so the variables stay as they are. */
  replace(entries: Iterable<readonly [string, Value]>): this {
    this.#entries = new Map(entries);
    return this;
  }

  /** Sorted by key, so that no result depends on an order that Go does not keep. */
  entries(budget: Budget): [string, Value][] {
    const keys = [...this.#entries.keys()];
    budget.spend(keys.length * 2);
    return keys.toSorted(byCodePoint).map((key) => [key, this.get(key) ?? null]);
  }
}

/** Go reads every number of a JSON text as a float. One too long for that stays an integer, with all its digits. */
export function fromJson(json: Json, whole: 'integers' | 'floats', depth = 0): Value {
  if (depth > limits.depth) throw failure(`the JSON is nested more than ${limits.depth} deep`);
  if (Array.isArray(json)) return json.map((item) => fromJson(item, whole, depth + 1));
  if (isJsonObject(json))
    return Dict.of(entriesOf(json).map(([key, item]) => [key, fromJson(item, whole, depth + 1)]));
  return whole === 'integers' && typeof json === 'number' && Number.isSafeInteger(json) ? BigInt(json) : json;
}

export function typeOf(value: Value): string {
  if (value === null) return 'nil';
  if (Array.isArray(value)) return 'array';
  if (value instanceof Dict) return 'map';
  if (value instanceof Instant) return 'time.Time';
  if (value instanceof Duration) return 'time.Duration';
  if (value instanceof Zone) return 'time.Location';
  if (value instanceof CalendarValue) return value.type;
  if (value instanceof Version) return 'semver.Version';
  if (typeof value === 'string') return 'string';
  return typeof value === 'boolean' ? 'bool' : typeof value === 'bigint' ? 'int' : 'float';
}

export function isNumber(value: Value): value is bigint | number {
  return typeof value === 'bigint' || typeof value === 'number';
}

/** The number of a month or a weekday. Any other value stays. */
export function numeric(value: Value): Value {
  return value instanceof CalendarValue ? value.number : value;
}

/** Whether it is the zero value of its type. */
export function isEmpty(value: Value, budget: Budget): boolean {
  if (value instanceof Dict) return value.entries(budget).length === 0;
  if (Array.isArray(value)) return value.length === 0;
  const plain = value instanceof Duration ? value.nanoseconds : numeric(value);
  return plain === null || plain === false || plain === '' || (isNumber(plain) && Number(plain) === 0);
}

/** Integers wrap around at 64 bits, as Go's do. */
export function int64(value: bigint): bigint {
  return BigInt.asIntN(64, value);
}

export function isEqual(a: Value, b: Value, budget: Budget, depth = 0): boolean {
  const inner = budget.descend(depth);
  if (Array.isArray(a) && Array.isArray(b)) {
    return a.length === b.length && a.every((item, index) => isEqual(item, b[index] ?? null, budget, inner));
  }
  if (a instanceof Dict && b instanceof Dict)
    return isEqual(a.entries(budget), b.entries(budget), budget, depth);
  if (typeof a === 'string' && typeof b === 'string') budget.spendOnText(Math.min(a.length, b.length));
  return a === b || (typeof a !== 'string' && orderOf(a, b) === 0);
}

/** Negative if `a` comes first. NaN for a float that is not a number, and undefined for types that have no order. */
export function orderOf(a: Value, b: Value): number | undefined {
  if (a instanceof CalendarValue || b instanceof CalendarValue) return orderOf(numeric(a), numeric(b));
  if (typeof a === 'bigint' && typeof b === 'bigint') return Number(a - b);
  if (isNumber(a) && isNumber(b)) return a === b ? 0 : Number(a) - Number(b);
  if (typeof a === 'string' && typeof b === 'string') return byCodePoint(a, b);
  if (a instanceof Instant && b instanceof Instant) return Number(a.nanoseconds - b.nanoseconds);
  return a instanceof Duration && b instanceof Duration ? Number(a.nanoseconds - b.nanoseconds) : undefined;
}
