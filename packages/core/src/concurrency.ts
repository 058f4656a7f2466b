import pLimit, { type LimitFunction } from 'p-limit';
import { abortable, type Signals } from './abort.ts';

/** A first-come limit on concurrency, whose waiters can be aborted. */
export class Semaphore {
  readonly #limit: LimitFunction;

  constructor(permits: number) {
    this.#limit = pLimit(permits);
  }

  /** Holds a permit while `work` runs. The signals end only the wait for the permit. */
  async run<T>(work: () => Promise<T>, signals?: Signals): Promise<T> {
    const release = await this.acquire(signals);
    try {
      return await work();
    } finally {
      release();
    }
  }

  /** Resolves to a function that returns the permit, and may be called more than once. */
  acquire(signals?: Signals): Promise<() => void> {
    return abortable(signals, (resolve) => {
      // p-limit cannot take a waiter out of its queue, so an aborted one stays until its turn, without its promise.
      let grant: typeof resolve | undefined = resolve;
      void this.#limit(() => new Promise<void>((release) => (grant ? grant(release) : release())));
      return () => void (grant = undefined);
    });
  }
}

/** The results, in order. After a rejection no call starts, and it is thrown once the running calls have ended. */
export async function mapConcurrently<T, R>(
  items: Iterable<T>,
  concurrency: number,
  work: (item: T) => Promise<R>,
): Promise<R[]> {
  const results: R[] = [];
  const errors: unknown[] = [];
  await pLimit(concurrency).map(items, async (item, index) => {
    try {
      if (errors.length === 0) results[index] = await work(item);
    } catch (error) {
      errors.push(error);
    }
  });
  if (errors.length > 0) throw errors[0];
  return results;
}
