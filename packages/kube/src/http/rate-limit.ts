import { abortable, RoundRobin, type Signals } from '@belay/core';

/** A token bucket: `perSecond` requests a second, with a burst of the same size by default. Waiting tenants take turns. */
export class RateLimit {
  /** How many requests have been let through. */
  admitted = 0;
  readonly #interval: number;
  readonly #burst: number;
  readonly #waiting = new RoundRobin<() => void>();
  /** When the requests so far would all have been sent at the steady rate. */
  #drainedAt = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(perSecond: number, burst = perSecond) {
    this.#interval = 1000 / perSecond;
    this.#burst = Math.max(burst, 1);
  }

  async admit(signals: Signals, tenant = ''): Promise<void> {
    if (this.#waiting.isEmpty && this.#untilToken() <= 0) return this.#take();
    await abortable<void>(signals, (resolve) => {
      this.#waiting.add(tenant, resolve);
      this.#timer ??= setTimeout(() => this.#serve(), Math.max(this.#untilToken(), 0));
      return () => {
        this.#waiting.delete(tenant, resolve);
        if (!this.#waiting.isEmpty) return;
        clearTimeout(this.#timer);
        this.#timer = undefined;
      };
    });
  }

  #serve(): void {
    while (!this.#waiting.isEmpty && this.#untilToken() <= 0) {
      this.#take();
      this.#waiting.take()?.();
    }
    this.#timer = this.#waiting.isEmpty
      ? undefined
      : setTimeout(() => this.#serve(), Math.max(this.#untilToken(), 0));
  }

  #untilToken(): number {
    return this.#drainedAt - performance.now() - (this.#burst - 1) * this.#interval;
  }

  #take(): void {
    this.#drainedAt = Math.max(this.#drainedAt, performance.now()) + this.#interval;
    this.admitted++;
  }
}
