import { expect, test } from 'vitest';
import { forecastCron } from './forecast.ts';
import { planCron } from './plan.ts';

// The Friday before Europe's clocks go forward.
const clock = { now: Date.parse('2027-03-26T12:00:00Z'), localZone: 'Asia/Tokyo' };
const cronWith = (spec: object, more = {}) => ({
  metadata: { name: 'nightly', creationTimestamp: '2027-03-26T00:10:00Z', generation: 1 },
  spec: { workflowSpec: {}, ...spec },
  ...more,
});

test.for([
  [{ schedule: '0 9 * * *', timezone: 'Europe/Paris' }, 'Europe/Paris', false, '27T08:00 28T07:00'],
  [{ schedule: '30 2 * * *', timezone: 'Europe/Paris' }, 'Europe/Paris', false, '27T01:30 29T00:30'],
  [{ schedule: '0 9 * * *' }, 'Asia/Tokyo', true, '27T00:00 28T00:00'],
  [{ schedule: '0 9 * * *', timezone: 'Local' }, 'Asia/Tokyo', true, '27T00:00 28T00:00'],
  [{ schedules: ['TZ=Asia/Dubai 0 9 * * *', 'TZ=Asia/Seoul 0 9 * * *'] }, 'UTC', false, '27T00:00 27T05:00'],
  [{ schedules: ['@hourly', '0 * * * *'], timezone: 'UTC' }, 'UTC', false, '26T13:00 26T14:00'],
  [{ schedule: '@every 5h' }, 'UTC', false, '26T15:10 26T20:10'],
  [{ schedule: '0 0 30 2 *', timezone: 'UTC' }, 'UTC', false, ''],
] as const)('%j', ([spec, zone, usesLocalZone, times]) => {
  const cron = cronWith(spec);
  const { nextTimes, ...rest } = forecastCron(cron, clock, 2);
  expect(rest).toEqual({ state: 'Active', zone, usesLocalZone });
  expect(nextTimes.map((time) => new Date(time).toISOString().slice(8, 16)).join(' ')).toBe(times);
  expect(nextTimes[0] ?? Infinity).toBe(planCron({ cron, runs: [], ...clock }).wakeAt);
});

test.for([
  ['Suspended', cronWith({ schedule: '@daily', suspend: true }), /^$/],
  ['Stopped', cronWith({ schedule: '@daily', suspend: true }, { status: { phase: 'Stopped' } }), /^$/],
  ['Invalid', cronWith({ schedule: '@daily', timezone: 'Mars' }), /'Mars' is not a time zone/],
  ['Invalid', cronWith({ schedule: '@daily' }, { metadata: { name: 'x'.repeat(53) } }), /longer than 52/],
] as const)('one that is %s has no next time', ([state, cron, problem]) => {
  const forecast = forecastCron(cron, clock, 2);
  expect([forecast.state, forecast.nextTimes]).toEqual([state, []]);
  expect(forecast.problem ?? '').toMatch(problem);
});
