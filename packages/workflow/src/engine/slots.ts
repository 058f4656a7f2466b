import { Queue, type Routine, type Scheduler } from './scheduler.ts';

/** A `parallelism`: so many at once, in order of arrival. None or zero means no limit. */
export class Slots {
  readonly #scheduler: Scheduler;
  readonly #waiting = new Queue<() => void>();
  #free: number;

  constructor(scheduler: Scheduler, limit: number | undefined) {
    this.#scheduler = scheduler;
    this.#free = limit || Infinity;
  }

  *acquire(): Routine<void> {
    if (this.#free === Infinity) return;
    // After a restart, nodes that are already running must take their slots back first.
    yield* this.#scheduler.afterOthers();
    if (this.#free > 0) this.#free--;
    else yield (wake) => this.#waiting.push(wake);
  }

  /** For a node that is running already. */
  retake(): void {
    this.#free--;
  }

  release(): void {
    const next = this.#free >= 0 ? this.#waiting.shift() : undefined;
    if (next === undefined) this.#free++;
    else next();
  }
}

/** The slots that one node has. */
export class Seats {
  #held: Slots[] = [];

  /** One that is not new is running already. */
  *take(slots: Slots | undefined, isNew: boolean): Routine<void> {
    if (slots === undefined) return;
    if (isNew) yield* slots.acquire();
    else slots.retake();
    this.#held.push(slots);
  }

  leave(): void {
    for (const slots of this.#held) slots.release();
    this.#held = [];
  }
}
