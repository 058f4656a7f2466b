import { getEventListeners } from 'node:events';
import { expect, onTestFinished, test, vi } from 'vitest';
import { setAlarm, sleep, unlessAborted } from './index.ts';

function fakeClock() {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
}

test('many waits put one listener on a signal, get its reason, and leave nothing behind', async () => {
  fakeClock();
  const [stop, other] = [new AbortController(), new AbortController()];
  const waits = Array.from({ length: 100 }, () => sleep(1000, [other.signal, undefined, stop.signal]));
  expect(getEventListeners(stop.signal, 'abort')).toHaveLength(1);
  stop.abort('why');
  expect(await Promise.allSettled(waits)).toEqual(Array(100).fill({ status: 'rejected', reason: 'why' }));
  expect([getEventListeners(other.signal, 'abort'), vi.getTimerCount()]).toEqual([[], 0]);
});

test('a signal still works after its earlier waits have ended', async () => {
  const stop = new AbortController();
  expect(await unlessAborted(Promise.resolve(1), stop.signal)).toBe(1);
  const wait = unlessAborted(new Promise(() => {}), stop.signal);
  stop.abort('why');
  await expect(wait).rejects.toBe('why');
  await expect(sleep(0, stop.signal)).rejects.toBe('why');
});

test("an alarm beyond Node's longest timer rings on time", () => {
  fakeClock();
  const ring = vi.fn();
  setAlarm(Date.now() + 2 ** 33, ring);
  vi.advanceTimersByTime(2 ** 33 - 1);
  expect(ring).not.toHaveBeenCalled();
  vi.advanceTimersByTime(1);
  expect(ring).toHaveBeenCalledOnce();
});
