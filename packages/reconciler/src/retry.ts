import { backoff, BelayError, sleep } from '@belay/core';

/** Milliseconds before an object whose reconciliation has failed is tried again. */
export function requeueDelay(earlierFailures: number): number {
  return backoff(earlierFailures, { initial: 500, max: 30_000 });
}

/** Retries what an administrator can fix meanwhile. `onError` returns the delay. Undefined once the signal aborts. */
export async function retryUntilAborted<T>(
  attempt: () => Promise<T>,
  onError: (error: BelayError) => number,
  signal: AbortSignal,
): Promise<T | undefined> {
  while (!signal.aborted) {
    try {
      return await attempt();
    } catch (error) {
      if (!signal.aborted) await sleep(onError(BelayError.from(error)), signal).catch(() => {});
    }
  }
  return undefined;
}
