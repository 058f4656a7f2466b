import { abortable } from '@belay/core';
import { expect, onTestFinished, test, vi } from 'vitest';
import { awaitExit } from './stop.ts';

test('a node that says nothing is given up on five minutes after the grace period', async () => {
  vi.useFakeTimers({ now: 0 });
  onTestFinished(() => void vi.useRealTimers());
  const client = Object({
    async *follow(_target, { signal }) {
      yield await abortable(signal, () => undefined);
    },
  });
  const pod = {
    metadata: {},
    spec: { nodeName: 'lost', terminationGracePeriodSeconds: 60 },
    status: { phase: 'Running' },
  };
  const exited = awaitExit(client, Object({}), pod, new AbortController().signal);
  await vi.runAllTimersAsync();
  expect([await exited, Date.now()]).toEqual([false, 360_000]);
});
