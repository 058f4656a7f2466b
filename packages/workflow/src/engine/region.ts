import { Inbox, type Routine, type Scheduler } from './scheduler.ts';

export interface Deadline {
  readonly at: number;
  readonly reason: string;
}

/** A part of a workflow that can be halted as one: by a stop, a deadline or a timeout. */
export class Region {
  readonly #scheduler: Scheduler;
  readonly #listeners = new Set<(reason: string) => void>();
  #reason: string | undefined;

  constructor(scheduler: Scheduler) {
    this.#scheduler = scheduler;
  }

  /** Why it was halted; undefined while it may go on. */
  get halted(): string | undefined {
    return this.#reason;
  }

  halt(reason: string): void {
    if (this.#reason !== undefined) return;
    this.#reason = reason;
    for (const listener of this.#listeners) listener(reason);
  }

  /** Called at once if it is halted already. Returns the way to stop listening. */
  onHalt(listener: (reason: string) => void): () => void {
    if (this.#reason !== undefined) listener(this.#reason);
    else this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** Runs `body` in a region that halts with this one, or at the deadline. */
  *until<T>({ at, reason }: Deadline, body: (region: Region) => Routine<T>): Routine<T> {
    if (at === Infinity) return yield* body(this);
    const inner = new Region(this.#scheduler);
    const detach = this.onHalt((outerReason) => inner.halt(outerReason));
    const cancel = this.#scheduler.setAlarm(at, () => inner.halt(reason));
    try {
      return yield* body(inner);
    } finally {
      detach();
      cancel();
    }
  }

  /** Returns at that time, or when halted. */
  *sleepUntil(at: number): Routine<void> {
    const inbox = new Inbox<object>();
    const detach = this.onHalt(() => inbox.put({}));
    const cancel = this.#scheduler.setAlarm(at, () => inbox.put({}));
    yield* inbox.take();
    detach();
    cancel();
  }
}
