import { sleep, type Signals } from '@belay/core';

/** A token bucket: `perSecond` requests a second, in order of arrival, with a burst of the same size by default. */
export class RateLimit {
  /** How many requests have been let through. */
  admitted = 0;
  readonly #interval: number;
  readonly #burst: number;
  /** When the requests so far would all have been sent at the steady rate. */
  #drainedAt = 0;

  constructor(perSecond: number, burst = perSecond) {
    this.#interval = 1000 / perSecond;
    this.#burst = Math.max(burst, 1);
  }

  async admit(signals: Signals): Promise<void> {
    const now = performance.now();
    this.#drainedAt = Math.max(this.#drainedAt, now) + this.#interval;
    const wait = this.#drainedAt - now - this.#burst * this.#interval;
    try {
      if (wait > 0) await sleep(wait, signals);
    } catch (error) {
      // Later requests must not wait for one that was never sent.
      this.#drainedAt -= this.#interval;
      throw error;
    }
    this.admitted++;
  }
}
