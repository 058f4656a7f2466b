import type { Semaphore } from '@belay/core';
import type { Admission } from '@belay/runner';

/** Enough to keep an API server busy. */
export const maxActiveWorkflows = 64;
/** A workflow that is slow, or has much to do, loses its permit after this many milliseconds, and carries on. */
const maxHold = 2000;

/**
 * One workflow's permit to be active. An active workflow needs several times the memory of a waiting one, so
 * thousands that arrive, are taken over or wake together are admitted a few at a time, in order.
 */
export class AdmissionPermit implements Admission {
  readonly #permits: Semaphore;
  readonly #signal: AbortSignal;
  #held: { readonly release: () => void; readonly timer: NodeJS.Timeout } | undefined;

  constructor(permits: Semaphore, signal: AbortSignal) {
    this.#permits = permits;
    this.#signal = signal;
  }

  async acquire(): Promise<void> {
    this.release();
    const release = await this.#permits.acquire(this.#signal);
    this.#held = { release, timer: setTimeout(() => this.release(), maxHold).unref() };
  }

  release(): void {
    clearTimeout(this.#held?.timer);
    this.#held?.release();
    this.#held = undefined;
  }
}
