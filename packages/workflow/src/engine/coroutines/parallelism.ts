import { Queue, type Routine, type Scheduler } from './scheduler.ts';

/** Enforces one `parallelism` setting, in order of arrival. None or zero means no limit. */
export class ParallelismLimit {
  readonly #scheduler: Scheduler;
  readonly #waiting = new Queue<() => void>();
  #free: number;

  constructor(scheduler: Scheduler, limit: number | undefined) {
    this.#scheduler = scheduler;
    this.#free = limit || Infinity;
  }

  /** A node that is not new was running before a restart, so it takes its permit back without waiting. */
  *acquire(isNew: boolean): Routine<void> {
    if (this.#free === Infinity) return;
    // Those running nodes must go first.
    if (isNew) yield* this.#scheduler.afterOthers();
    if (this.#free > 0 || !isNew) this.#free--;
    else yield (wake) => this.#waiting.push(wake);
  }

  release(): void {
    const next = this.#free >= 0 ? this.#waiting.shift() : undefined;
    if (next === undefined) this.#free++;
    else next();
  }
}

/** The permits that one node holds. */
export class Permits {
  readonly #held: ParallelismLimit[] = [];

  *acquire(limit: ParallelismLimit | undefined, isNew: boolean): Routine<void> {
    if (limit === undefined) return;
    yield* limit.acquire(isNew);
    this.#held.push(limit);
  }

  releaseAll(): void {
    for (const limit of this.#held.splice(0)) limit.release();
  }
}
