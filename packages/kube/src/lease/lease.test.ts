// A real API server cannot be made to delay one reply by an exact time.
import { expect, onTestFinished, test, vi } from 'vitest';
import { Lease } from './lease.ts';

test('the fence counts from when a renewal was sent, however late its reply is', async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const replace = vi
    .fn()
    .mockImplementationOnce((_target, lease) => new Promise((resolve) => setTimeout(resolve, 2900, lease)))
    .mockRejectedValue(new Error('unreachable'));
  const client = Object({
    discovery: { resolveKind: async () => ({}) },
    serverTime: () => Date.now(),
    find: async () => undefined,
    create: async (_target, lease) => lease,
    replace,
  });
  const timings = { durationSeconds: 12, fenceAfter: 7000 };
  const lease = await Lease.take({
    client,
    namespace: 'a',
    name: 'b',
    holder: 'me',
    calls: {},
    onHeld() {},
    ...timings,
  });
  await vi.advanceTimersByTimeAsync(7900);
  expect(lease.lost.aborted).toBe(false);
  await vi.advanceTimersByTimeAsync(200);
  expect(lease.lost.aborted).toBe(true);
  expect(replace.mock.calls[0]?.[1].spec.leaseDurationSeconds).toBe(12);
});
