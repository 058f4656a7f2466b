import { excerpt, failure } from '../../errors.ts';
import { Duration, Instant, Zone } from '../../time/instant.ts';
import { formatTime, parseTime, rfc3339 } from '../../time/layout.ts';
import { takes, type Builtin, type Call, type Library } from '../call.ts';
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

const now = takes(0, ({ env }) => new Instant(env.now, Zone.local));

export const dates: Library = metered({
  now,
  duration: takes(1, (call) => Duration.parse(call.text(0))),
  timezone: takes(1, (call) => Zone.named(call.text(0))),
  // The zone is a name in last place, or a timezone() in first.
  date: takes([1, 3], (call) => {
    const first = call.value(0);
    const [at, zone] = first instanceof Zone ? [1, first] : [0, Zone.named(call.text(2, ''))];
    return dateOf(call.text(at), call.has(at + 1) ? [call.text(at + 1)] : usualLayouts, zone);
  }),
});

const dateInZone = takes(3, (call) => formatTime(timeAt(call, 1).in(Zone.named(call.text(2))), call.text(0)));
const dateModify = takes(2, (call) => call.instant(1).plus(Duration.parse(call.text(0))));
const toDate = takes(2, (call) => dateOf(call.text(1), [call.text(0)], Zone.local));

const second = 10n ** 9n;
const secondsPer = { y: 31_536_000n, mo: 2_592_000n, d: 86_400n, h: 3600n, m: 60n, s: 1n };

export const sprigDates: Library = metered({
  now,
  date: takes(2, (call) => formatTime(timeAt(call, 1), call.text(0))),
  dateInZone,
  date_in_zone: dateInZone,
  htmlDate: takes(1, (call) => formatTime(timeAt(call, 0), '2006-01-02')),
  htmlDateInZone: takes(2, (call) => formatTime(timeAt(call, 0).in(Zone.named(call.text(1))), '2006-01-02')),
  dateModify,
  date_modify: dateModify,
  mustDateModify: dateModify,
  must_date_modify: dateModify,
  toDate,
  mustToDate: toDate,
  unixEpoch: takes(1, (call) => String(Math.floor(call.instant(0).time / 1000))),
  ago: takes(1, (call) =>
    String(Duration.clamped(BigInt(Math.round((call.env.now - timeAt(call, 0).time) / 1000)) * second)),
  ),
  duration: takes(1, (call) => String(new Duration((integerFrom(call.value(0)) ?? 0n) * second))),
  // In the largest unit that the duration exceeds.
  durationRound: takes(1, (call) => {
    const value = call.value(0);
    const span =
      value instanceof Instant
        ? new Instant(call.env.now).since(value)
        : typeof value === 'string'
          ? Duration.parse(value)
          : value;
    const signed = integerFrom(span) ?? 0n;
    const size = signed < 0n ? -signed : signed;
    const [unit, seconds] = Object.entries(secondsPer).find(([, each]) => size > each * second) ?? [];
    return seconds === undefined ? '0s' : `${size / (seconds * second)}${unit}`;
  }),
});

export function metered(library: Library): Library {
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
function timeAt(call: Call, index: number): Instant {
  const value = call.value(index);
  if (value instanceof Instant) return value.in(Zone.local);
  return new Instant(isNumber(value) ? Number(value) * 1000 : call.env.now, Zone.local);
}
