import { CronExpressionParser } from 'cron-parser';
import { expect, test } from 'vitest';
import { parseSchedule } from './schedule.ts';
import { latestTime, nextTime } from './times.ts';

/** Times are UTC, without the Z. */
const at = (time: string) => Date.parse(`${time}Z`);
const tableOf = (schedules: string, localZone = 'UTC') => ({
  schedules: schedules.split(' + ').map((text) => parseSchedule(text)),
  origin: at('2020-01-01 00:00:07'),
  localZone,
});

function timesAfter(schedules: string, after: string, count: number) {
  let time = at(after);
  return Array.from({ length: count }, () => (time = nextTime(tableOf(schedules), time)));
}

// 1 January 2021 was a Friday.
test.each([
  ['* * * * *', '01-01 00:01, 01-01 00:02'],
  ['5/25 0 * * *', '01-01 00:05, 01-01 00:30, 01-01 00:55, 01-02 00:05'],
  ['0 9-17/4,10 * * *', '01-01 09:00, 01-01 10:00, 01-01 13:00, 01-01 17:00'],
  ['0 0 ? FEB-mar Mon', '02-01 00:00, 02-08 00:00'],
  ['0 0 31 * *', '01-31 00:00, 03-31 00:00'],
  ['0 0 5 * sun', '01-03 00:00, 01-05 00:00, 01-10 00:00'],
  ['0 0 */10 * sun', '01-03 00:00, 01-10 00:00, 01-11 00:00'],
  ['0 0 */1 * sun', '01-03 00:00, 01-10 00:00, 01-17 00:00'],
  ['0 0 1-31 * sun', '01-02 00:00, 01-03 00:00'],
  ['@hourly', '01-01 01:00'],
  ['@midnight', '01-02 00:00'],
  ['@weekly', '01-03 00:00'],
  ['@monthly', '02-01 00:00'],
  ['@every 1h30m', '01-01 00:00:07, 01-01 01:30:07'],
  ['@every 2900ms', '01-01 00:00:01, 01-01 00:00:03'],
  ['@every 1ms', '01-01 00:00:01, 01-01 00:00:02'],
  ['0 */2 * * * + 0 */3 * * *', '01-01 02:00, 01-01 03:00, 01-01 04:00, 01-01 06:00, 01-01 08:00'],
  ['CRON_TZ=Asia/Kathmandu @daily', '01-01 18:15'],
  ['TZ=America/St_Johns 0 0 * * fri', '01-01 03:30'],
])('%s is due at %s', (schedules, times) => {
  const expected = times.split(', ').map((time) => at(`2021-${time}`));
  expect(timesAfter(schedules, '2021-01-01 00:00', expected.length)).toEqual(expected);
});

test.each([
  ['keeps its hour', 'America/Los_Angeles 59 1 * * *', '03-08 00:00', '03-08 09:59, 03-09 08:59'],
  ['skips a lost time', 'America/Los_Angeles 0 2 * * *', '03-08 00:00', '03-09 09:00'],
  ['runs at the change', 'America/Los_Angeles 0 3 * * *', '03-08 00:00', '03-08 10:00'],
  [
    'repeats a time',
    'America/Los_Angeles 59 1 * * *',
    '11-01 00:00',
    '11-01 08:59, 11-01 09:59, 11-02 09:59',
  ],
  ['runs once after it', 'America/Los_Angeles 0 2 * * *', '11-01 00:00', '11-01 10:00, 11-02 10:00'],
  ['skips a lost midnight', 'America/Havana @daily', '03-07 12:00', '03-09 04:00'],
  ['repeats half an hour', 'Australia/Lord_Howe 45 1 * * *', '04-04 00:00', '04-04 14:45, 04-04 15:15'],
  ['sees two changes ahead', 'Europe/Paris 30 2 25 10 *', '01-01 00:00', '10-25 00:30, 10-25 01:30'],
])('daylight saving: %s', (_, schedule, after, times) => {
  const expected = times.split(', ').map((time) => at(`2020-${time}`));
  expect(timesAfter(`CRON_TZ=${schedule}`, `2020-${after}`, expected.length)).toEqual(expected);
});

test.each(['*/7 3-5 * * *', '15 4 1,15 * 3', '0 12 * 2,8 1-5', '10-50/20 */6 28-31 * *', '0 6 29 2 *'])(
  'cron-parser agrees about %s',
  (schedule) => {
    const peer = CronExpressionParser.parse(schedule, {
      currentDate: at('2021-03-01 00:00'),
      tz: 'Asia/Tokyo',
    });
    const expected = peer.take(15).map((date) => date.getTime());
    expect(timesAfter(`TZ=Asia/Tokyo ${schedule}`, '2021-03-01 00:00', 15)).toEqual(expected);
  },
);

test('a date that never comes has no next time', () => {
  expect(nextTime(tableOf('0 0 30 2 *'), 0)).toBe(Infinity);
});

test.each(['@daily', 'TZ=Local @daily'])("%s is in the machine's zone", (schedule) => {
  expect(nextTime(tableOf(schedule, 'Asia/Tokyo'), at('2021-01-01 00:00'))).toBe(at('2021-01-01 15:00'));
});

test.each([
  ['* * * * *', '2001-01-01 00:00', '2021-06-01 12:00'],
  ['@every 1s', '2001-01-01 00:00', '2021-06-01 12:00'],
  ['* 3 1 2 *', '2001-01-01 00:00', '2021-02-01 03:59'],
  ['@daily', '2021-06-01 00:00', undefined],
])('the latest time of %s since %s is %s', (schedule, after, latest) => {
  expect(latestTime(tableOf(schedule), at(after), at('2021-06-01 12:00'))).toBe(latest && at(latest));
});
