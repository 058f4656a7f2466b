import { expect, test } from 'vitest';
import { backoff } from './backoff.ts';

test.each([
  [0, 500],
  [1, 1000],
  [5, 16_000],
  [6, 30_000],
  [5000, 30_000],
])('after %i retries the wait is %i ms', (retries, wait) => {
  expect(backoff(retries, { initial: 500, max: 30_000 })).toBe(wait);
});
