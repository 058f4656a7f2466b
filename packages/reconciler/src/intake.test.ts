import { expect, onTestFinished, test, vi } from 'vitest';
import { Intake } from './intake.ts';

test('a crowd is let in as places are given up, or have been held for too long', async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const intake = new Intake();
  const { signal } = new AbortController();
  const admitted: (() => void)[] = [];
  for (let count = 0; count < 200; count++) void intake.admit(signal).then((leave) => admitted.push(leave));
  await vi.advanceTimersByTimeAsync(1000);
  expect(admitted).toHaveLength(64);

  admitted[0]?.();
  admitted[0]?.();
  await vi.advanceTimersByTimeAsync(999);
  expect(admitted).toHaveLength(65);

  await vi.advanceTimersByTimeAsync(1);
  expect(admitted).toHaveLength(128);
});
