import { expect, onTestFinished, test, vi } from 'vitest';
import { PromiseCache } from './promise-cache.ts';

function counting() {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const cache = new PromiseCache<number>({ capacity: 2, successTtl: 60, failureTtl: 10 });
  let asked = 0;
  const ask = (name: string) =>
    cache
      .get({ name }, () => (name === 'bad' ? Promise.reject(++asked) : Promise.resolve(++asked)))
      .catch(Number);
  return ask;
}

test('concurrent callers share one load', async () => {
  const ask = counting();
  expect(await Promise.all([ask('a'), ask('a'), ask('b')])).toEqual([1, 1, 2]);
});

test('a failure is forgotten sooner than a success', async () => {
  const ask = counting();
  expect([await ask('a'), await ask('bad'), await ask('bad')]).toEqual([1, 2, 2]);
  vi.advanceTimersByTime(10);
  expect([await ask('a'), await ask('bad')]).toEqual([1, 3]);
  vi.advanceTimersByTime(50);
  expect(await ask('a')).toBe(4);
});

test('the least recently used entry is evicted', async () => {
  const ask = counting();
  expect(await Promise.all(['a', 'b', 'a', 'c', 'a', 'b'].map(ask))).toEqual([1, 2, 1, 3, 1, 4]);
});
