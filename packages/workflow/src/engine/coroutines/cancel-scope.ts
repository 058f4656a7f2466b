import type { Cancellation } from '../protocol/effects.ts';
import { Latch, type Routine, type Scheduler } from './scheduler.ts';

export interface Deadline {
  readonly at: number;
  readonly message: string;
}

/** Thrown in a routine whose scope was cancelled while it waited for a request. */
export class Cancelled extends Error {}

/** A part of a workflow that is cancelled as a whole: by a shutdown, a deadline or a timeout. */
export class CancelScope {
  readonly #scheduler: Scheduler;
  readonly #listeners = new Set<(cancellation: Cancellation) => void>();
  #cancellation: Cancellation | undefined;

  /** The earliest of its own deadline and those of the scopes around it. */
  readonly deadline: number;

  constructor(scheduler: Scheduler, deadline = Infinity) {
    this.#scheduler = scheduler;
    this.deadline = deadline;
  }

  /** Undefined until the scope is cancelled. */
  get cancellation(): Cancellation | undefined {
    return this.#cancellation;
  }

  /** Only the first cancellation counts. */
  cancel(cancellation: Cancellation): void {
    if (this.#cancellation !== undefined) return;
    this.#cancellation = cancellation;
    for (const listener of this.#listeners) listener(cancellation);
  }

  throwIfCancelled(): void {
    if (this.#cancellation !== undefined) throw new Cancelled(this.#cancellation.message);
  }

  /** Calls `listener` at once if the scope is cancelled already. Returns a function that removes the listener. */
  onCancel(listener: (cancellation: Cancellation) => void): () => void {
    if (this.#cancellation !== undefined) listener(this.#cancellation);
    else this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** Runs `body` in a scope that is cancelled with this one, or at the deadline. */
  *withDeadline<T>({ at, message }: Deadline, body: (scope: CancelScope) => Routine<T>): Routine<T> {
    if (at === Infinity) return yield* body(this);
    const inner = new CancelScope(this.#scheduler, Math.min(at, this.deadline));
    const stopListening = this.onCancel((cancellation) => inner.cancel(cancellation));
    const clearAlarm = this.#scheduler.setAlarm(at, () =>
      inner.cancel({ reason: 'DeadlineExceeded', message, at }),
    );
    try {
      return yield* body(inner);
    } finally {
      stopListening();
      clearAlarm();
    }
  }

  /** Returns at that time, or earlier if the scope is cancelled. */
  *sleepUntil(at: number): Routine<void> {
    const due = new Latch();
    const stopListening = this.onCancel(() => due.open());
    const clearAlarm = this.#scheduler.setAlarm(at, () => due.open());
    yield* due.wait();
    stopListening();
    clearAlarm();
  }
}
