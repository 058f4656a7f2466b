import { sleep, type Signals } from '@belay/core';

/** So many requests a second, in order of arrival, after a burst of as many. */
export class RateLimit {
  /** How many requests have been let through. */
  admitted = 0;
  readonly #interval: number;
  /** When the requests so far will have been paid for. */
  #paidAt = 0;

  constructor(perSecond: number) {
    this.#interval = 1000 / perSecond;
  }

  async admit(signals: Signals): Promise<void> {
    const now = performance.now();
    this.#paidAt = Math.max(this.#paidAt, now) + this.#interval;
    const wait = this.#paidAt - now - Math.max(1000, this.#interval);
    if (wait > 0) await sleep(wait, signals);
    this.admitted++;
  }
}
