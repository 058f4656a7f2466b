import { sleep } from '@belay/core';
import { expect, vi } from 'vitest';

/** Repeats a check until it no longer throws. */
export function eventually<T>(check: () => T | Promise<T>, { timeout = 60_000, interval = 100 } = {}) {
  return vi.waitFor(check, { timeout, interval });
}

/** Resolves to the first answer that is truthy. Only the test's own time-out ends the wait. */
export async function until<T>(ask: () => Promise<T> | T) {
  for (let pause = 20; ; pause = Math.min(pause * 1.5, 300)) {
    const answer = await ask();
    if (answer) return answer;
    await sleep(pause);
  }
}

/** Shows the program's whole output when its exit status is not this one. */
export async function expectExit<T extends { status: number | null; stdout: string; stderr: string }>(
  status: number,
  ended: Promise<T>,
) {
  const result = await ended;
  expect(result.status, result.stderr + result.stdout).toBe(status);
  return result;
}
