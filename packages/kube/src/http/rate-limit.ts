import { sleep, type Signals } from '@belay/core';

/** A token bucket: `perSecond` requests a second, in order of arrival, with a burst of the same size. */
export class RateLimit {
  /** How many requests have been let through. */
  admitted = 0;
  readonly #interval: number;
  /** When the requests so far would all have been sent at the steady rate. */
  #drainedAt = 0;

  constructor(perSecond: number) {
    this.#interval = 1000 / perSecond;
  }

  async admit(signals: Signals): Promise<void> {
    const now = performance.now();
    this.#drainedAt = Math.max(this.#drainedAt, now) + this.#interval;
    const wait = this.#drainedAt - now - Math.max(1000, this.#interval);
    if (wait > 0) await sleep(wait, signals);
    this.admitted++;
  }
}
