import { expect, onTestFinished, test, vi } from 'vitest';
import { ActivePermits } from './permits.ts';

function setUp(size: number) {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const permits = new ActivePermits(size, 2000);
  const admitted: string[] = [];
  const releases: (() => void)[] = [];
  const ask = (namespace: string, count: number, { signal } = new AbortController()) => {
    for (let index = 0; index < count; index++) {
      const onAdmitted = (release: () => void) => [admitted.push(namespace + index), releases.push(release)];
      permits.acquire(namespace, signal).then(onAdmitted, () => {});
    }
    return vi.advanceTimersByTimeAsync(0);
  };
  return { ask, admitted, releases };
}

test('workflows are admitted as permits are released, or have been held for too long', async () => {
  const { ask, admitted, releases } = setUp(3);
  await ask('a', 9);
  await vi.advanceTimersByTimeAsync(1000);
  expect(admitted).toEqual(['a0', 'a1', 'a2']);

  releases[0]?.();
  releases[0]?.();
  await vi.advanceTimersByTimeAsync(999);
  expect(admitted).toEqual(['a0', 'a1', 'a2', 'a3']);

  await vi.advanceTimersByTimeAsync(1);
  expect(admitted).toEqual(['a0', 'a1', 'a2', 'a3', 'a4', 'a5']);
});

test('a namespace with thousands of workflows leaves permits for the next', async () => {
  const { ask, admitted } = setUp(64);
  await ask('a', 5000);
  await ask('b', 1);
  expect([admitted.length, admitted.at(-1)]).toEqual([53, 'b0']);
});

test('namespaces take turns, and a waiter that has given up is passed over', async () => {
  const { ask, admitted } = setUp(1);
  const cancel = new AbortController();
  await Promise.all([ask('a', 3), ask('gone', 1, cancel), ask('b', 2)]);
  cancel.abort();
  await vi.advanceTimersByTimeAsync(10_000);
  expect(admitted).toEqual(['a0', 'a1', 'b0', 'a2', 'b1']);
});
