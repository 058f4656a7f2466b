// When a CronWorkflow will be due, by the rules that the controller follows.
import { describeProblem, isError, statusOf, type JsonObject } from '@belay/core';
import { dueTimesOf, type Clock } from './due.ts';
import { readSpecOf } from './plan.ts';
import { parseSchedule } from './schedule.ts';
import { schedulesOf, type CronSpec } from './spec.ts';
import { machineZone } from './zone.ts';

export interface CronForecast {
  readonly state: 'Active' | 'Suspended' | 'Stopped' | 'Invalid';
  /** Why it is invalid. */
  readonly problem?: string | undefined;
  /** The zone that its schedules share, or else UTC. */
  readonly zone: string;
  /** Whether a schedule names no zone, and so depends on the controller's. */
  readonly usesLocalZone: boolean;
  /** Empty unless it is active. `when` and `concurrencyPolicy` may still skip one of these times. */
  readonly nextTimes: readonly number[];
}

export function forecastCron(cron: JsonObject, clock: Clock, count: number): CronForecast {
  const { spec, problems } = readSpecOf(cron);
  if (spec === undefined) {
    const reasons = problems.filter(isError).map((problem) => describeProblem(problem));
    return {
      state: 'Invalid',
      problem: reasons.join('; '),
      zone: 'UTC',
      usesLocalZone: false,
      nextTimes: [],
    };
  }
  const state = statusOf(cron).phase === 'Stopped' ? 'Stopped' : spec.suspend ? 'Suspended' : 'Active';
  const nextTimes: number[] = [];
  while (state === 'Active' && nextTimes.length < count) {
    const { next } = dueTimesOf(cron, spec, undefined, { ...clock, now: nextTimes.at(-1) ?? clock.now });
    if (next === Infinity) break;
    nextTimes.push(next);
  }
  return { state, ...zoneOf(spec, clock.localZone), nextTimes };
}

function zoneOf(spec: CronSpec, localZone: string): Pick<CronForecast, 'zone' | 'usesLocalZone'> {
  const named = schedulesOf(spec)
    .map((text) => parseSchedule(text, spec.timezone))
    .flatMap((schedule) => (schedule.type === 'calendar' ? (schedule.zone ?? machineZone) : []));
  const [zone = 'UTC', other] = new Set(named.map((name) => (name === machineZone ? localZone : name)));
  return { zone: other === undefined ? zone : 'UTC', usesLocalZone: named.includes(machineZone) };
}
