import { expect, test } from 'vitest';
import { formatDuration, parseDuration } from './index.ts';

test.each([
  ['0', 0],
  ['1h30m', 5_400_000],
  ['1.5s', 1500],
  ['.5m', 30_000],
  ['+2s', 2000],
  ['1m500ms', 60_500],
  ['1000us', 1],
  ['1000µs1000000ns', 2],
  ['2562047h', 2_562_047 * 3_600_000],
])('%s is %d ms', (text, milliseconds) => {
  expect(parseDuration(text)).toBe(milliseconds);
});

test.each(['', '5', 's', '+', '1d', '1 s', ' 1s', '1s ', '1S', '-1s', '1e3s', '1m+1s', '2562048h'])(
  '%j is refused',
  (text) => {
    expect(() => parseDuration(text)).toThrow(expect.objectContaining({ code: 'InvalidDuration' }));
  },
);

test('a whole number is seconds on request', () => {
  expect(parseDuration('90', { bareSeconds: true })).toBe(90_000);
  expect(() => parseDuration('1.5', { bareSeconds: true })).toThrow('not a duration');
  expect(() => parseDuration('9'.repeat(400), { bareSeconds: true })).toThrow('292 years');
});

test.each([
  [12.4, '12ms'],
  [999.6, '1s'],
  [1540, '1.5s'],
  [59_960, '1m'],
  [125_000, '2m5s'],
  [3_599_600, '1h'],
  [3_780_000, '1h3m'],
])('%d ms is shown as %s', (milliseconds, text) => {
  expect(formatDuration(milliseconds)).toBe(text);
});
