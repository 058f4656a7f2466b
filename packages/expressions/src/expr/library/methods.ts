// The methods of dates, durations and versions. The value that one is called on is its first argument.
import { Version } from '@belay/core/semver';
import { CalendarValue, dayOfYear, yearOfWeek } from '../../time/calendar.ts';
import { Duration, Instant, remainder, Zone } from '../../time/instant.ts';
import { formatTime, zoneText } from '../../time/layout.ts';
import { takes, type Builtin, type Call, type Library } from '../call.ts';
import { toText } from '../print.ts';
import { int64 } from '../values.ts';
import { metered } from './dates.ts';

/** Go's zero time, the start of the year 1, in nanoseconds since 1970. */
const zeroTime = -62_135_596_800n * 10n ** 9n;

const ofDates: Library = metered({
  Year: field((wall) => wall.getUTCFullYear()),
  Month: takes(1, (call) => new CalendarValue('time.Month', call.instant(0).wall.getUTCMonth() + 1)),
  Day: field((wall) => wall.getUTCDate()),
  Hour: field((wall) => wall.getUTCHours()),
  Minute: field((wall) => wall.getUTCMinutes()),
  Second: field((wall) => wall.getUTCSeconds()),
  Nanosecond: takes(1, (call) => call.instant(0).fraction),
  Weekday: takes(1, (call) => new CalendarValue('time.Weekday', call.instant(0).wall.getUTCDay())),
  YearDay: field(dayOfYear),
  // Of a method with two results, an expression gets the first.
  ISOWeek: field(yearOfWeek),
  Zone: takes(1, (call) => call.instant(0).zone.name && zoneText(call.instant(0))),
  Unix: sinceEpoch(10n ** 9n),
  UnixMilli: sinceEpoch(10n ** 6n),
  UnixMicro: sinceEpoch(1000n),
  UnixNano: sinceEpoch(1n),
  Format: takes(2, (call) => formatTime(call.instant(0), call.text(1))),
  IsZero: takes(1, (call) => call.instant(0).nanoseconds === zeroTime),
  IsDST: takes(1, (call) => call.instant(0).zone.isSummerAt(call.instant(0).time)),
  Location: takes(1, (call) => call.instant(0).zone),
  UTC: takes(1, (call) => call.instant(0).in(Zone.utc)),
  Local: takes(1, (call) => call.instant(0).in(Zone.local)),
  In: takes(2, (call) => {
    const zone = call.value(1);
    if (zone instanceof Zone) return call.instant(0).in(zone);
    throw call.mismatch('a timezone()', zone);
  }),
  Add: takes(2, (call) => call.instant(0).plus(call.duration(1))),
  AddDate: takes(4, (call) => {
    const { wall, zone, fraction } = call.instant(0);
    const moved = wall.setUTCFullYear(
      wall.getUTCFullYear() + call.integer(1),
      wall.getUTCMonth() + call.integer(2),
      wall.getUTCDate() + call.integer(3),
    );
    return new Instant(zone.timeOf(new Instant(moved).time), zone).plus(new Duration(fraction % 10n ** 6n));
  }),
  Sub: takes(2, (call) => call.instant(0).since(call.instant(1))),
  Before: takes(2, (call) => compare(call) < 0),
  After: takes(2, (call) => compare(call) > 0),
});

const ofDurations: Library = {
  Hours: inUnits(3600n * 10n ** 9n),
  Minutes: inUnits(60n * 10n ** 9n),
  Seconds: inUnits(10n ** 9n),
  Milliseconds: takes(1, (call) => call.duration(0).nanoseconds / 10n ** 6n),
  Microseconds: takes(1, (call) => call.duration(0).nanoseconds / 1000n),
  Nanoseconds: takes(1, (call) => call.duration(0).nanoseconds),
  Abs: takes(1, (call) => {
    const { nanoseconds } = call.duration(0);
    return Duration.clamped(nanoseconds < 0n ? -nanoseconds : nanoseconds);
  }),
};

const ofVersions: Library = {
  Major: takes(1, (call) => call.version(0).numbers[0]),
  Minor: takes(1, (call) => call.version(0).numbers[1]),
  Patch: takes(1, (call) => call.version(0).numbers[2]),
  Prerelease: takes(1, (call) => call.version(0).prerelease),
  Metadata: takes(1, (call) => call.version(0).metadata),
  Original: takes(1, (call) => call.version(0).original),
  IncMajor: renumbered(({ numbers: [major] }) => [major + 1n, 0n, 0n]),
  IncMinor: renumbered(({ numbers: [major, minor] }) => [major, minor + 1n, 0n]),
  // The next after a prerelease is its release.
  IncPatch: renumbered(({ numbers: [major, minor, patch], prerelease }) => [
    major,
    minor,
    prerelease ? patch : patch + 1n,
  ]),
  SetPrerelease: takes(2, (call) => {
    const version = call.version(0);
    return version.with(version.numbers, call.text(1), version.metadata);
  }),
  SetMetadata: takes(2, (call) => {
    const version = call.version(0);
    return version.with(version.numbers, version.prerelease, call.text(1));
  }),
  LessThan: takes(2, (call) => compare(call) < 0),
  LessThanEqual: takes(2, (call) => compare(call) <= 0),
  GreaterThan: takes(2, (call) => compare(call) > 0),
  GreaterThanEqual: takes(2, (call) => compare(call) >= 0),
};

export const methods: Library = {
  ...ofDates,
  ...ofDurations,
  ...ofVersions,
  Truncate: rounding(() => 0n),
  Round: rounding((unit) => unit / 2n),
  Equal: takes(2, (call) => compare(call) === 0),
  Compare: takes(2, (call) => BigInt(compare(call))),
  String: takes(1, (call) => toText(call.value(0), call.budget)),
};

function field(of: (wall: Date) => number): Builtin {
  return takes(1, (call) => BigInt(of(call.instant(0).wall)));
}

function sinceEpoch(unit: bigint): Builtin {
  return takes(1, (call) => {
    const { nanoseconds, fraction } = call.instant(0);
    return int64((nanoseconds - (fraction % unit)) / unit);
  });
}

function inUnits(unit: bigint): Builtin {
  return takes(1, (call) => {
    const { nanoseconds } = call.duration(0);
    return Number(nanoseconds / unit) + Number(nanoseconds % unit) / Number(unit);
  });
}

function renumbered(numbersOf: (version: Version) => bigint[]): Builtin {
  return takes(1, (call) => call.version(0).with(numbersOf(call.version(0))));
}

function compare(call: Call): number {
  if (call.value(0) instanceof Version) return call.version(0).compare(call.version(1));
  return Math.sign(Number(call.instant(0).nanoseconds - call.instant(1).nanoseconds));
}

/** To a multiple of a unit: for a duration by its size, and for a date counted from the zero time. */
function rounding(margin: (unit: bigint) => bigint): Builtin {
  return takes(2, (call) => {
    const [value, { nanoseconds: unit }] = [call.value(0), call.duration(1)];
    if (unit <= 0n) return value;
    const rounded = (amount: bigint): bigint =>
      amount + margin(unit) - remainder(amount + margin(unit), unit);
    if (value instanceof Duration)
      return Duration.clamped(
        value.nanoseconds < 0n ? -rounded(-value.nanoseconds) : rounded(value.nanoseconds),
      );
    const elapsed = call.instant(0).nanoseconds - zeroTime;
    return call.instant(0).plus(new Duration(rounded(elapsed) - elapsed));
  });
}
