import type { CancelScope } from './coroutines/cancel-scope.ts';
import { Queue, type Routine, type Scheduler } from './coroutines/scheduler.ts';

const maxItems = 100_000;
const maxCharacters = 64 * 2 ** 20;

/** Bounds what a workflow holds in memory beside its nodes: the items of running loops, and the text of running steps. */
export class Footprint {
  readonly #scheduler: Scheduler;
  readonly #waiting = new Queue<() => void>();
  #waiters = 0;
  #items = 0;
  #characters = 0;

  constructor(scheduler: Scheduler) {
    this.#scheduler = scheduler;
  }

  /** Cancels the scope if this takes the workflow past the limit. Returns a function that gives the items back. */
  holdItems(count: number, cancelScope: CancelScope): () => void {
    this.#items += count;
    if (this.#items > maxItems) {
      const message = `The running loops have more than the limit of ${maxItems} items together. Give each step a batch.`;
      cancelScope.cancel({ reason: 'LimitExceeded', message });
    }
    return () => void (this.#items -= count);
  }

  /** A new step waits here, before its tags are filled, while the running ones hold too much text. */
  *untilRoomForText(): Routine<void> {
    if (this.#characters < maxCharacters) return;
    this.#waiters++;
    yield (wake) => this.#waiting.push(wake);
    this.#waiters--;
    this.#wakeNextSoon();
  }

  *holdText<T>(characters: number, step: Routine<T>): Routine<T> {
    this.#characters += characters;
    try {
      return yield* step;
    } finally {
      this.#characters -= characters;
      this.#wakeNextSoon();
    }
  }

  /** Not at once, so that the step that was woken last has counted its text first. */
  #wakeNextSoon(): void {
    if (this.#waiters === 0) return;
    this.#scheduler.spawn(this.#scheduler.afterOthers(), () => {
      if (this.#characters < maxCharacters) this.#waiting.shift()?.();
    });
  }
}
