import { expect, test } from 'vitest';
import { formatDuration } from './duration.ts';

test.for([
  [-5000, '<1s'],
  [NaN, '<1s'],
  [59_999, '59s'],
  [125_000, '2m 5s'],
  [3_601_000, '1h 0m'],
  [10 * 86_400_000, '10d 0h'],
] as const)('%d ms is %s', ([milliseconds, text]) => {
  expect(formatDuration(milliseconds)).toBe(text);
});
