import { expect, onTestFinished, test, vi } from 'vitest';
import { WorkQueue, type ReconcileResult } from './work-queue.ts';

const target = Object({ namespace: 'default', name: 'a' });

/** Each reconciliation takes 100 ms, and gives the next of the results. */
function queueOf(...results: ReconcileResult[]) {
  vi.useFakeTimers({ now: 0 });
  onTestFinished(() => void vi.useRealTimers());
  const [startedAt, control] = [[] as number[], new AbortController()];
  const reconcile = async () => {
    startedAt.push(Date.now());
    await new Promise((resolve) => setTimeout(resolve, 100));
    return results.shift() ?? {};
  };
  const queue = new WorkQueue(reconcile, 4, control.signal);
  queue.add(target);
  return { queue, startedAt, control };
}

test('failures back off until a success, and an earlier due time goes first', async () => {
  const failure = { hasFailed: true };
  const { startedAt } = queueOf(failure, failure, { ...failure, wakeAt: 2000 }, { wakeAt: 5000 }, failure);
  await vi.runAllTimersAsync();
  expect(startedAt).toEqual([0, 600, 1700, 2000, 5000, 5600]);
});

test.for([
  ['its own write', '7', 1],
  ["another writer's", '8', 2],
  ['a related object', undefined, 2],
] as const)(
  'a change during a reconciliation is seen to afterwards, if need be: %s',
  async ([, version, count]) => {
    const { queue, startedAt } = queueOf({ version: '7' });
    await vi.advanceTimersByTimeAsync(50);
    queue.add(target, version);
    await vi.advanceTimersByTimeAsync(49);
    expect(startedAt).toHaveLength(1);
    await vi.runAllTimersAsync();
    expect(startedAt).toHaveLength(count);
  },
);

test('nothing is reconciled once the signal has aborted', async () => {
  const { queue, startedAt, control } = queueOf({ wakeAt: 5000 });
  await vi.advanceTimersByTimeAsync(200);
  control.abort();
  queue.add(target);
  await vi.runAllTimersAsync();
  expect(startedAt).toEqual([0]);
});
