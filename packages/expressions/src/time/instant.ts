import { parseDuration } from '@belay/core';
import { excerpt, failure } from '../errors.ts';
import { abbreviationOf } from './abbreviations.ts';

/** Cached, since making a format takes a hundred times as long as using it. There are only some 600 zones. */
const formats = new Map<string, Intl.DateTimeFormat>();

function formatFor(zone: string, timeZoneName: 'long' | 'longOffset'): Intl.DateTimeFormat {
  const key = `${timeZoneName} ${zone.toLowerCase()}`;
  const format = formats.get(key) ?? new Intl.DateTimeFormat('en-US', { timeZone: zone, timeZoneName });
  formats.set(key, format);
  return format;
}

export class Zone {
  static readonly utc: Zone = new Zone('UTC', 0);
  /** Local time is UTC, so that no result depends on the machine. */
  static readonly local: Zone = new Zone('Local', 0);
  readonly name: string;
  readonly #rule: number | Intl.DateTimeFormat;

  /** `rule` is a fixed offset in milliseconds, or a format that tells it. */
  constructor(name: string, rule: number | Intl.DateTimeFormat) {
    this.name = name;
    this.#rule = rule;
  }

  static named(name: string): Zone {
    if (name === 'Local') return Zone.local;
    if (name === '' || name === 'UTC') return Zone.utc;
    try {
      return new Zone(name, formatFor(name, 'longOffset'));
    } catch {
      throw failure(`unknown time zone ${excerpt(name)}`, 'Write a name such as Europe/Zurich.');
    }
  }

  offsetAt(time: number): number {
    if (typeof this.#rule === 'number') return this.#rule;
    return offsetOf(/GMT(.*)/.exec(this.#rule.format(time))?.[1] ?? '');
  }

  /** Such as `CEST`, if it has one. */
  abbreviationAt(time: number): string | undefined {
    if (typeof this.#rule === 'number') return this === Zone.local ? 'UTC' : this.name || undefined;
    return abbreviationOf(this.#longNameAt(time));
  }

  isSummerAt(time: number): boolean {
    return typeof this.#rule !== 'number' && /Daylight|Summer/.test(this.#longNameAt(time));
  }

  #longNameAt(time: number): string {
    const parts = formatFor(this.name, 'long').formatToParts(time);
    return parts.find(({ type }) => type === 'timeZoneName')?.value ?? '';
  }

  /** The moment at which clocks here show `wall`. */
  timeOf(wall: number): number {
    return wall - this.offsetAt(wall - this.offsetAt(wall));
  }
}

/** Milliseconds in `+01:30`, `-0700`, `+01` or `+00:19:32`. Anything else is 0. */
export function offsetOf(text: string): number {
  const [, sign, hours = 0, minutes = 0, seconds = 0] = /^([+-])(\d\d):?(\d\d)?:?(\d\d)?/.exec(text) ?? [];
  return (sign === '-' ? -1000 : 1000) * (Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds));
}

/** Well inside what a `Date` can hold, with any offset added. */
const farthest = 8e15;

/** Go's `time.Time`. */
export class Instant {
  /** Whole milliseconds since 1970. */
  readonly time: number;
  readonly zone: Zone;
  /** The same, exactly. */
  readonly nanoseconds: bigint;

  /** A `bigint` counts nanoseconds. */
  constructor(time: number | bigint, zone: Zone = Zone.utc) {
    this.time =
      typeof time === 'number' ? Math.floor(time) : Number((time - remainder(time, 10n ** 6n)) / 10n ** 6n);
    if (!(Math.abs(this.time) <= farthest)) throw failure('a date is out of range');
    this.nanoseconds = typeof time === 'number' ? BigInt(this.time) * 10n ** 6n : time;
    this.zone = zone;
  }

  /** A date whose UTC fields are what the clocks in the zone show. */
  get wall(): Date {
    return new Date(this.time + this.zone.offsetAt(this.time));
  }

  /** The nanoseconds within its second. */
  get fraction(): bigint {
    return remainder(this.nanoseconds, 10n ** 9n);
  }

  in(zone: Zone): Instant {
    return new Instant(this.nanoseconds, zone);
  }

  plus({ nanoseconds }: Duration): Instant {
    return new Instant(this.nanoseconds + nanoseconds, this.zone);
  }

  since(earlier: Instant): Duration {
    return Duration.clamped(this.nanoseconds - earlier.nanoseconds);
  }
}

/** Never negative. */
export function remainder(value: bigint, unit: bigint): bigint {
  return ((value % unit) + unit) % unit;
}

/** Go's `time.Duration`. */
export class Duration {
  readonly nanoseconds: bigint;

  constructor(nanoseconds: bigint) {
    this.nanoseconds = BigInt.asIntN(64, nanoseconds);
  }

  /** The nearest that 64 bits can hold, which is about 292 years. */
  static clamped(nanoseconds: bigint): Duration {
    const end = 2n ** 63n;
    return new Duration(nanoseconds >= end ? end - 1n : nanoseconds < -end ? -end : nanoseconds);
  }

  /** Each term is read by itself, since a float would lose the nanoseconds of a long duration. */
  static parse(text: string): Duration {
    const unsigned = text.replace(/^-/, '');
    parseDuration(unsigned);
    const terms = unsigned.match(/[\d.]+[^\d.]+/g) ?? [];
    const size = terms.reduce((sum, term) => sum + nanosecondsIn(parseDuration(term)), 0n);
    return new Duration(unsigned === text ? size : -size);
  }

  toString(): string {
    const size = this.nanoseconds < 0n ? -this.nanoseconds : this.nanoseconds;
    const sign = this.nanoseconds < 0n ? '-' : '';
    if (size === 0n) return '0s';
    if (size < 1000n) return `${sign}${size}ns`;
    if (size < 1_000_000n) return `${sign}${decimal(size, 3)}µs`;
    if (size < 1_000_000_000n) return `${sign}${decimal(size, 6)}ms`;
    const minutes = size / 60_000_000_000n;
    const large = (minutes >= 60n ? `${minutes / 60n}h` : '') + (minutes > 0n ? `${minutes % 60n}m` : '');
    return `${sign}${large}${decimal(size % 60_000_000_000n, 9)}s`;
  }
}

function decimal(value: bigint, places: number): string {
  const digits = String(value).padStart(places + 1, '0');
  return `${digits.slice(0, -places)}.${digits.slice(-places)}`.replace(/\.?0*$/, '');
}

function nanosecondsIn(milliseconds: number): bigint {
  const whole = Math.trunc(milliseconds);
  return BigInt(whole) * 10n ** 6n + BigInt(Math.round((milliseconds - whole) * 1e6));
}
