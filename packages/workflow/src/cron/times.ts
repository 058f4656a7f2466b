import type { Calendar, Schedule } from './schedule.ts';
import { machineZone, offsetAt } from './zone.ts';

/** All that decides when a CronWorkflow is due. Instants are milliseconds since the epoch. */
export interface Timetable {
  readonly schedules: readonly Schedule[];
  /** What `@every` counts from, so that every controller arrives at the same instants. */
  readonly origin: number;
  /** For a schedule that names no zone. */
  readonly localZone: string;
}

const minute = 60_000;
const hour = 60 * minute;
const day = 24 * hour;
/** The longest gap between two 29ths of February. */
const horizon = 8 * 366 * day;
/** No zone changes its offset and changes it back within this. */
const steadySpan = 6 * day;

/** The first time after `after`. Infinity when there is none, as for the 30th of February. */
export function nextTime({ schedules, origin, localZone }: Timetable, after: number): number {
  return schedules.reduce((soonest, schedule) => {
    if (schedule.type === 'interval') {
      const elapsed = Math.max(Math.floor((after - origin) / schedule.milliseconds), 0);
      return Math.min(soonest, origin + (elapsed + 1) * schedule.milliseconds);
    }
    const { calendar, zone = machineZone } = schedule;
    return Math.min(soonest, nextInZone(calendar, zone === machineZone ? localZone : zone, after));
  }, Infinity);
}

/** The last time that is after `after` and not after `until`. It bisects, so a gap of years costs little. */
export function latestTime(timetable: Timetable, after: number, until: number): number | undefined {
  let latest = nextTime(timetable, after);
  if (latest > until) return undefined;
  for (let ceiling = until; nextTime(timetable, latest) <= until;) {
    const middle = Math.floor((latest + ceiling) / 2);
    const later = nextTime(timetable, middle);
    if (later <= until) latest = later;
    else ceiling = middle;
  }
  return latest;
}

/**
 * An instant is due when the zone's clocks show a time of the calendar. So a time that they jump over never
 * comes, and one that they show twice comes twice.
 */
function nextInZone(calendar: Calendar, zone: string, after: number): number {
  for (let from = (Math.floor(after / minute) + 1) * minute; ;) {
    const offset = offsetAt(zone, from);
    const due = nextOnWall(calendar, from + offset) - offset;
    const change = due === Infinity ? undefined : firstChange(zone, from, due);
    if (change === undefined) return due;
    if (change > after + horizon) return Infinity;
    from = change;
  }
}

/** The first minute, up to `until`, whose offset is not that of `from`. */
function firstChange(zone: string, from: number, until: number): number | undefined {
  const offset = offsetAt(zone, from);
  for (let same = from; same < until; same += steadySpan) {
    let other = Math.min(same + steadySpan, until);
    if (offsetAt(zone, other) === offset) continue;
    while (other - same > minute) {
      const middle = same + Math.floor((other - same) / minute / 2) * minute;
      if (offsetAt(zone, middle) === offset) same = middle;
      else other = middle;
    }
    return other;
  }
  return undefined;
}

/** Wall-clock times are held as the UTC instants that read the same. `from` itself may be the answer. */
function nextOnWall(calendar: Calendar, from: number): number {
  for (let wall = from; wall < from + horizon;) {
    const date = new Date(wall);
    const unit = !allowsDate(calendar, date) ? day : !calendar.hours.has(date.getUTCHours()) ? hour : minute;
    if (unit === minute && calendar.minutes.has(date.getUTCMinutes())) return wall;
    wall = (Math.floor(wall / unit) + 1) * unit;
  }
  return Infinity;
}

function allowsDate({ days, months, weekdays, eitherDay }: Calendar, date: Date): boolean {
  const [byDay, byWeekday] = [days.has(date.getUTCDate()), weekdays.has(date.getUTCDay())];
  return months.has(date.getUTCMonth() + 1) && (eitherDay ? byDay || byWeekday : byDay && byWeekday);
}
