import { expect, test } from 'vitest';
import { formatInZone } from './zoned-time.ts';

test.for([
  ['2027-03-27T08:00:00Z', 'Europe/Paris', 'Sat 27 Mar 2027, 09:00 CET'],
  ['2027-03-28T07:00:00Z', 'Europe/Paris', 'Sun 28 Mar 2027, 09:00 CEST'],
  ['2027-03-27T18:30:15Z', 'Asia/Kolkata', 'Sun 28 Mar 2027, 00:00:15 GMT+5:30'],
  ['2027-03-27T08:00:00Z', 'Mars/Olympus', 'Sat 27 Mar 2027, 08:00 UTC'],
])('%s in %s', ([time = '', zone, shown]) => {
  expect(formatInZone(time, zone)).toBe(shown);
});
