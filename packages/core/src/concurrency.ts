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

/** A Semaphore for each key. A key that nobody holds or waits for takes no memory. */
export class KeyedSemaphore {
  readonly #permits: number;
  readonly #inUse = new Map<string, { readonly semaphore: Semaphore; users: number }>();

  constructor(permitsPerKey: number) {
    this.#permits = permitsPerKey;
  }

  /** Resolves to a function that returns the permit, and may be called more than once. */
  async acquire(key: string, signals?: Signals): Promise<() => void> {
    const entry = this.#inUse.get(key) ?? { semaphore: new Semaphore(this.#permits), users: 0 };
    this.#inUse.set(key, entry);
    entry.users++;
    const leave = (): void => {
      if (--entry.users === 0) this.#inUse.delete(key);
    };
    let release: (() => void) | undefined;
    try {
      release = await entry.semaphore.acquire(signals);
    } catch (error) {
      leave();
      throw error;
    }
    return () => {
      if (release === undefined) return;
      release();
      release = undefined;
      leave();
    };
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
