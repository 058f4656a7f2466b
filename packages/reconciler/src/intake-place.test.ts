import { Slots } from '@belay/core';
import { expect, onTestFinished, test, vi } from 'vitest';
import { IntakePlace } from './intake-place.ts';

test('a crowd is let in as places are given up, or have been held for too long', async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const intake = new Slots(3);
  const { signal } = new AbortController();
  const places = Array.from({ length: 9 }, () => new IntakePlace(intake, signal));
  const admitted: number[] = [];
  for (const [index, place] of places.entries()) void place.acquire().then(() => admitted.push(index));
  await vi.advanceTimersByTimeAsync(1000);
  expect(admitted).toEqual([0, 1, 2]);

  places[0]?.release();
  places[0]?.release();
  await vi.advanceTimersByTimeAsync(999);
  expect(admitted).toEqual([0, 1, 2, 3]);

  await vi.advanceTimersByTimeAsync(1);
  expect(admitted).toEqual([0, 1, 2, 3, 4, 5]);
});
