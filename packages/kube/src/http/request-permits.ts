import { Semaphore, type Signals } from '@belay/core';

const requestsAtOnce = 32;

/** The namespace that a request's path names. It is empty for a request to the cluster as a whole. */
export function namespaceIn(path: string): string {
  return /\/namespaces\/([^/?]+)\//.exec(path)?.[1] ?? '';
}

/** Limits the requests in flight for each resource of each namespace, so that one hanging webhook holds up nothing else. */
export class RequestPermits {
  readonly #pools = new Map<string, { readonly permits: Semaphore; users: number }>();

  /** Resolves to a function that releases the permit. Further calls of that do nothing. */
  async acquire(path: string, signals: Signals): Promise<() => void> {
    const key = /\/namespaces\/[^/?]+\/[^/?]+/.exec(path)?.[0] ?? '';
    const pool = this.#pools.get(key) ?? { permits: new Semaphore(requestsAtOnce), users: 0 };
    this.#pools.set(key, pool);
    pool.users++;
    const leave = (): void => {
      if (--pool.users === 0) this.#pools.delete(key);
    };
    let release: (() => void) | undefined;
    try {
      release = await pool.permits.acquire(signals);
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
