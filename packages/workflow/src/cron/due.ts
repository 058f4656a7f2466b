import { annotationOf, metadataOf, type JsonObject } from '@belay/core';
import { timestamp } from '../status/timestamp.ts';
import { parseSchedule } from './schedule.ts';
import { schedulesOf, type CronSpec } from './spec.ts';
import { latestTime, nextTime } from './times.ts';

/** Argo's record of the schedules under which the last run was made. */
export const lastUsedAnnotation = 'cronworkflows.argoproj.io/last-used-schedule';

/**
 * A time and the schedules in force. Times up to it were skipped, or came before those schedules did, so a new
 * leader does not take them for ones that it missed. It is absent while nothing may run.
 */
export const cursorAnnotation = 'belay/cron-cursor';

/** How late a run may start when the spec does not say: enough for a restart or a change of leader. */
const defaultStartingDeadline = 30_000;

export interface Clock {
  readonly now: number;
  /** For schedules that name no time zone. */
  readonly localZone: string;
}

export interface DueTimes {
  /** The latest time that has come, has no run, and is not too long ago. */
  readonly due: number | undefined;
  /** The first time that has not come. Infinity when there is none. */
  readonly next: number;
  readonly cursor: number;
}

export function dueTimesOf(
  cron: JsonObject,
  spec: CronSpec,
  lastScheduled: number | undefined,
  clock: Clock,
): DueTimes {
  const { now, localZone } = clock;
  const origin = Date.parse(metadataOf(cron).creationTimestamp ?? '') || 0;
  const schedules = schedulesOf(spec).map((text) => parseSchedule(text, spec.timezone));
  const timetable = { schedules, origin, localZone };
  const isFirstGeneration = metadataOf(cron).generation === 1;
  const cursor = storedCursor(cron, spec) ?? (isFirstGeneration ? origin : now - (now % 1000));
  const deadline = (spec.startingDeadlineSeconds ?? 0) * 1000;
  // As in Argo, a deadline also brings back a time that was skipped, unless the schedules have changed since.
  const isUnchanged = annotationOf(cron, lastUsedAnnotation) === describeSchedules(spec);
  const settled =
    deadline > 0 && isUnchanged && lastScheduled ? lastScheduled : Math.max(cursor, lastScheduled ?? 0);
  return {
    due: latestTime(timetable, Math.max(settled, now - (deadline || defaultStartingDeadline)), now),
    next: nextTime(timetable, now),
    cursor,
  };
}

/** In the form that Argo stores. */
export function describeSchedules(spec: CronSpec): string {
  const prefix = spec.timezone ? `CRON_TZ=${spec.timezone} ` : '';
  return schedulesOf(spec)
    .map((text) => prefix + text)
    .join(',');
}

export function describeCursor(spec: CronSpec, cursor: number): string {
  return `${timestamp(cursor)} ${describeSchedules(spec)}`;
}

function storedCursor(cron: JsonObject, spec: CronSpec): number | undefined {
  const stored = annotationOf(cron, cursorAnnotation) ?? '';
  const time = Date.parse(stored.split(' ', 1)[0] ?? '');
  return time > 0 && stored === describeCursor(spec, time) ? time : undefined;
}
