import type { Slots } from '@belay/core';
import type { Admission } from '@belay/runner';

/** Enough to keep an API server busy. */
export const workflowsAtOnce = 64;
/** A workflow that is slow, or has much to do, gives its place up after this long. */
const longestStay = 2000;

/**
 * One workflow's place among the few that are being taken up or woken. One at work needs several times the memory
 * of one that waits, so thousands that arrive, are taken over or wake together go a few at a time, in order.
 */
export class IntakePlace implements Admission {
  readonly #intake: Slots;
  readonly #signal: AbortSignal;
  #held: { readonly release: () => void; readonly timer: NodeJS.Timeout } | undefined;

  constructor(intake: Slots, signal: AbortSignal) {
    this.#intake = intake;
    this.#signal = signal;
  }

  async acquire(): Promise<void> {
    this.release();
    const release = await this.#intake.take(this.#signal);
    this.#held = { release, timer: setTimeout(() => this.release(), longestStay).unref() };
  }

  release(): void {
    clearTimeout(this.#held?.timer);
    this.#held?.release();
    this.#held = undefined;
  }
}
