import { expect, onTestFinished, test, vi } from 'vitest';
import { RateLimit } from './rate-limit.ts';

test('a burst passes at once, and cancelled waiters delay nobody', async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const limit = new RateLimit(1, 3);
  const cancel = new AbortController();
  const all = Promise.allSettled(Array.from({ length: 100 }, () => limit.admit(cancel.signal)));
  cancel.abort();
  await all;
  void limit.admit(undefined);
  await vi.advanceTimersByTimeAsync(999);
  expect(limit.admitted).toBe(3);
  await vi.advanceTimersByTimeAsync(1);
  expect(limit.admitted).toBe(4);
});

test('a tenant with few requests does not wait behind one with many', async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const limit = new RateLimit(10, 1);
  const order: string[] = [];
  for (const tenant of [...Array(50).fill('greedy'), 'a', 'a', 'b'])
    void limit.admit(undefined, tenant).then(() => order.push(tenant));
  await vi.advanceTimersByTimeAsync(600);
  expect(order).toEqual(['greedy', 'greedy', 'a', 'b', 'greedy', 'a', 'greedy']);
  await vi.advanceTimersByTimeAsync(4600);
  expect([order.length, vi.getTimerCount()]).toEqual([53, 0]);
});
