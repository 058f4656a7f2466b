import { Semaphore } from '@belay/core';
import { expect, onTestFinished, test, vi } from 'vitest';
import { AdmissionPermit } from './admission.ts';

test('workflows are admitted as permits are released, or have been held for too long', async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const semaphore = new Semaphore(3);
  const { signal } = new AbortController();
  const permits = Array.from({ length: 9 }, () => new AdmissionPermit(semaphore, signal));
  const admitted: number[] = [];
  for (const [index, permit] of permits.entries()) void permit.acquire().then(() => admitted.push(index));
  await vi.advanceTimersByTimeAsync(1000);
  expect(admitted).toEqual([0, 1, 2]);

  permits[0]?.release();
  permits[0]?.release();
  await vi.advanceTimersByTimeAsync(999);
  expect(admitted).toEqual([0, 1, 2, 3]);

  await vi.advanceTimersByTimeAsync(1);
  expect(admitted).toEqual([0, 1, 2, 3, 4, 5]);
});
