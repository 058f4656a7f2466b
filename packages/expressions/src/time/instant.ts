import { excerpt, failure } from '../errors.ts';

/** Cached, since making a format takes a hundred times as long as using it. There are only some 600 zones. */
const formats = new Map<string, Intl.DateTimeFormat>();

export class Zone {
  static readonly utc: Zone = new Zone('UTC', 0);
  readonly name: string;
  readonly #rule: number | Intl.DateTimeFormat;

  /** `rule` is a fixed offset in milliseconds, or a format that tells it. */
  constructor(name: string, rule: number | Intl.DateTimeFormat) {
    this.name = name;
    this.#rule = rule;
  }

  /** Local time is UTC, so that no result depends on the machine. */
  static named(name: string): Zone {
    if (['', 'UTC', 'Local'].includes(name)) return Zone.utc;
    const key = name.toLowerCase();
    try {
      const format =
        formats.get(key) ?? new Intl.DateTimeFormat('en-US', { timeZone: name, timeZoneName: 'longOffset' });
      formats.set(key, format);
      return new Zone(name, format);
    } catch {
      throw failure(`unknown time zone ${excerpt(name)}`, 'Write a name such as Europe/Zurich.');
    }
  }

  offsetAt(time: number): number {
    if (typeof this.#rule === 'number') return this.#rule;
    return offsetOf(/GMT(.*)/.exec(this.#rule.format(time))?.[1] ?? '');
  }

  /** The moment at which clocks here show `wall`. */
  timeOf(wall: number): number {
    return wall - this.offsetAt(wall - this.offsetAt(wall));
  }
}

/** Milliseconds in `+01:30`, `-0700` or `+01`. Anything else is 0. */
export function offsetOf(text: string): number {
  const [, sign, hours = '0', minutes = '0'] = /^([+-])(\d\d):?(\d\d)?/.exec(text) ?? [];
  return (sign === '-' ? -60_000 : 60_000) * (Number(hours) * 60 + Number(minutes));
}

/** Well inside what a `Date` can hold, with any offset added. */
const farthest = 8e15;

/** Go's `time.Time`, to the millisecond. */
export class Instant {
  readonly time: number;
  readonly zone: Zone;

  constructor(time: number, zone: Zone = Zone.utc) {
    if (!(Math.abs(time) <= farthest)) throw failure('a date is out of range');
    this.time = Math.floor(time);
    this.zone = zone;
  }

  /** A date whose UTC fields are what the clocks in the zone show. */
  get wall(): Date {
    return new Date(this.time + this.zone.offsetAt(this.time));
  }

  plus({ milliseconds }: Duration): Instant {
    return new Instant(this.time + milliseconds, this.zone);
  }

  since(earlier: Instant): Duration {
    return Duration.of(this.time - earlier.time);
  }
}

/** Go's `time.Duration`. */
export class Duration {
  readonly nanoseconds: bigint;

  constructor(nanoseconds: bigint) {
    this.nanoseconds = BigInt.asIntN(64, nanoseconds);
  }

  static of(milliseconds: number): Duration {
    if (!(Math.abs(milliseconds) < 2 ** 63 / 1e6)) throw failure('a duration is longer than 292 years');
    const whole = Math.trunc(milliseconds);
    return new Duration(BigInt(whole) * 1_000_000n + BigInt(Math.round((milliseconds - whole) * 1e6)));
  }

  get milliseconds(): number {
    return Number(this.nanoseconds) / 1e6;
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
