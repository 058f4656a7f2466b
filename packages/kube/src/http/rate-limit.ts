import { abortable, type Signals } from '@belay/core';

/** A token bucket: `perSecond` requests a second, with a burst of the same size by default. Waiting tenants take turns. */
export class RateLimit {
  /** How many requests have been let through. */
  admitted = 0;
  readonly #interval: number;
  readonly #burst: number;
  /** Each tenant's waiters in order of arrival, with the tenant whose turn is next first. */
  readonly #waiting = new Map<string, Set<() => void>>();
  /** When the requests so far would all have been sent at the steady rate. */
  #drainedAt = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(perSecond: number, burst = perSecond) {
    this.#interval = 1000 / perSecond;
    this.#burst = Math.max(burst, 1);
  }

  async admit(signals: Signals, tenant = ''): Promise<void> {
    if (this.#waiting.size === 0 && this.#untilToken() <= 0) return this.#take();
    await abortable<void>(signals, (resolve) => {
      const waiters = this.#waiting.get(tenant) ?? new Set();
      this.#waiting.set(tenant, waiters.add(resolve));
      this.#timer ??= setTimeout(() => this.#serve(), Math.max(this.#untilToken(), 0));
      return () => {
        if (waiters.delete(resolve) && waiters.size === 0) this.#waiting.delete(tenant);
        if (this.#waiting.size > 0) return;
        clearTimeout(this.#timer);
        this.#timer = undefined;
      };
    });
  }

  #serve(): void {
    for (const [tenant, waiters] of this.#waiting) {
      if (this.#untilToken() > 0) break;
      const [next] = waiters;
      if (next) waiters.delete(next);
      this.#waiting.delete(tenant);
      if (waiters.size > 0) this.#waiting.set(tenant, waiters);
      this.#take();
      next?.();
    }
    this.#timer =
      this.#waiting.size > 0 ? setTimeout(() => this.#serve(), Math.max(this.#untilToken(), 0)) : undefined;
  }

  #untilToken(): number {
    return this.#drainedAt - performance.now() - (this.#burst - 1) * this.#interval;
  }

  #take(): void {
    this.#drainedAt = Math.max(this.#drainedAt, performance.now()) + this.#interval;
    this.admitted++;
  }
}
