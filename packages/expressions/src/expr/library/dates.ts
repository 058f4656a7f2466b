import { parseDuration } from '@belay/core';
import { excerpt, failure } from '../../errors.ts';
import { Duration, Instant, Zone } from '../../time/instant.ts';
import { dayOfYear, formatTime, parseTime, rfc3339 } from '../../time/layout.ts';
import { takes, type Builtin, type Call, type Library } from '../call.ts';
import { toText } from '../print.ts';
import { isNumber, type Value } from '../values.ts';
import { integerFrom } from './conversions.ts';

const usualLayouts = [
  '2006-01-02',
  '15:04:05',
  '2006-01-02 15:04:05',
  rfc3339,
  '02 Jan 06 15:04 MST',
  'Monday, 02-Jan-06 15:04:05 MST',
  'Mon, 02 Jan 2006 15:04:05 MST',
];

/** Reading a zone's rules, or a layout, takes as long as this many plain steps. */
const stepsPerDate = 200;

const now = takes(0, ({ env }) => new Instant(env.now));

export const dates: Library = metered({
  now,
  duration: takes(1, (call) => durationOf(call.text(0))),
  timezone: takes(1, (call) => Zone.named(call.text(0))),
  date: takes([1, 3], (call) =>
    dateOf(call.text(0), call.has(1) ? [call.text(1)] : usualLayouts, Zone.named(call.text(2, ''))),
  ),
});

/** The value that a method is called on is its first argument. */
export const dateMethods: Library = metered({
  Year: field((wall) => wall.getUTCFullYear()),
  Month: field((wall) => wall.getUTCMonth() + 1),
  Day: field((wall) => wall.getUTCDate()),
  Hour: field((wall) => wall.getUTCHours()),
  Minute: field((wall) => wall.getUTCMinutes()),
  Second: field((wall) => wall.getUTCSeconds()),
  Weekday: field((wall) => wall.getUTCDay()),
  YearDay: field(dayOfYear),
  Unix: takes(1, (call) => BigInt(Math.floor(call.instant(0).time / 1000))),
  UnixMilli: takes(1, (call) => BigInt(call.instant(0).time)),
  UnixNano: takes(1, (call) => BigInt.asIntN(64, BigInt(call.instant(0).time) * 1_000_000n)),
  Format: takes(2, (call) => formatTime(call.instant(0), call.text(1))),
  UTC: takes(1, (call) => new Instant(call.instant(0).time)),
  In: takes(2, (call) => {
    const zone = call.value(1);
    if (zone instanceof Zone) return new Instant(call.instant(0).time, zone);
    throw call.mismatch('a timezone()', zone);
  }),
  Add: takes(2, (call) => call.instant(0).plus(call.duration(1))),
  AddDate: takes(4, (call) => {
    const { wall, zone } = call.instant(0);
    const moved = wall.setUTCFullYear(
      wall.getUTCFullYear() + call.integer(1),
      wall.getUTCMonth() + call.integer(2),
      wall.getUTCDate() + call.integer(3),
    );
    return new Instant(zone.timeOf(new Instant(moved).time), zone);
  }),
  Sub: takes(2, (call) => call.instant(0).since(call.instant(1))),
  Before: takes(2, (call) => call.instant(0).time < call.instant(1).time),
  After: takes(2, (call) => call.instant(0).time > call.instant(1).time),
  Equal: takes(2, (call) => call.instant(0).time === call.instant(1).time),
  Hours: takes(1, (call) => call.duration(0).milliseconds / 3_600_000),
  Minutes: takes(1, (call) => call.duration(0).milliseconds / 60_000),
  Seconds: takes(1, (call) => call.duration(0).milliseconds / 1000),
  Milliseconds: takes(1, (call) => call.duration(0).nanoseconds / 1_000_000n),
  String: takes(1, (call) => toText(call.value(0), call.budget)),
});

const dateInZone = takes(3, (call) =>
  formatTime(new Instant(timeAt(call, 1), Zone.named(call.text(2))), call.text(0)),
);
const dateModify = takes(2, (call) => call.instant(1).plus(durationOf(call.text(0))));
const toDate = takes(2, (call) => dateOf(call.text(1), [call.text(0)], Zone.utc));

export const sprigDates: Library = metered({
  now,
  date: takes(2, (call) => formatTime(new Instant(timeAt(call, 1)), call.text(0))),
  dateInZone,
  date_in_zone: dateInZone,
  htmlDate: takes(1, (call) => formatTime(new Instant(timeAt(call, 0)), '2006-01-02')),
  dateModify,
  date_modify: dateModify,
  mustDateModify: dateModify,
  toDate,
  mustToDate: toDate,
  unixEpoch: takes(1, (call) => String(Math.floor(call.instant(0).time / 1000))),
  ago: takes(1, (call) => String(Duration.of(Math.round((call.env.now - timeAt(call, 0)) / 1000) * 1000))),
  duration: takes(1, (call) => String(Duration.of(Number(integerFrom(call.value(0)) ?? 0) * 1000))),
});

function metered(library: Library): Library {
  const entries = Object.entries(library).map(([name, builtin]): [string, Builtin] => {
    const apply = (call: Call): Value => {
      call.budget.spend(stepsPerDate);
      for (const value of call.values) if (typeof value === 'string') call.budget.spend(value.length * 4);
      return builtin.apply(call);
    };
    return [name, { ...builtin, apply }];
  });
  return Object.fromEntries(entries);
}

function field(of: (wall: Date) => number): Builtin {
  return takes(1, (call) => BigInt(of(call.instant(0).wall)));
}

function durationOf(text: string): Duration {
  return Duration.of(text.startsWith('-') ? -parseDuration(text.slice(1)) : parseDuration(text));
}

function dateOf(text: string, layouts: readonly string[], zone: Zone): Instant {
  for (const layout of layouts) {
    const date = parseTime(text, layout, zone);
    if (date) return date;
  }
  throw failure(`${excerpt(text)} is not a date such as ${excerpt(layouts[0] ?? '')}`);
}

/**
 * Sprig takes a date or seconds since 1970, and treats anything else as now. Argo's docs pass it the string
 * `workflow.creationTimestamp`, which therefore means now too.
 */
function timeAt(call: Call, index: number): number {
  const value = call.value(index);
  if (value instanceof Instant) return value.time;
  return isNumber(value) ? Number(value) * 1000 : call.env.now;
}
