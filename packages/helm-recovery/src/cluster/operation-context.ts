import { BelayError, formatDuration, onAbort, setAlarm, type Signals } from '@belay/core';
import type { CallOptions } from '@belay/kube';

export interface ProgressListeners {
  /** What is being done or waited for. The same words never come twice in a row. */
  readonly onProgress?: ((message: string) => void) | undefined;
  /** No warning comes twice. */
  readonly onWarning?: ((warning: string) => void) | undefined;
}

const defaultDeadline = 30 * 60_000;
/** Requests that start near or after the deadline still get this long. */
const grace = 10_000;

/** How long one operation waits for the API server and for other writers, and what it says meanwhile. */
export class OperationContext {
  readonly endsAt: number;
  readonly #deadline: number;
  readonly #subject: string;
  readonly #listeners: ProgressListeners;
  readonly #warned = new Set<string>();
  #said: string | undefined;

  constructor(subject: string, deadline: number | undefined, listeners: ProgressListeners) {
    this.#subject = subject;
    this.#deadline = deadline ?? defaultDeadline;
    this.endsAt = Date.now() + this.#deadline;
    this.#listeners = listeners;
  }

  get pastDeadline(): boolean {
    return Date.now() >= this.endsAt;
  }

  say(message: string): void {
    if (message !== this.#said) this.#listeners.onProgress?.((this.#said = message));
  }

  warn(warning: string): void {
    if (!this.#warned.has(warning)) this.#listeners.onWarning?.(warning);
    this.#warned.add(warning);
  }

  /** Runs requests that outlast an outage until the deadline. */
  async withDeadline<T>(signals: Signals, work: (calls: CallOptions) => Promise<T>): Promise<T> {
    const stop = new AbortController();
    let trouble = 'it did not answer';
    const giveUp = (): void => {
      const reason = `the API server was not ready by the deadline of ${formatDuration(this.#deadline)}: ${trouble}`;
      const remedy = 'Run the same command again when it is back.';
      stop.abort(new BelayError('TimedOut', reason, { object: this.#subject, remedy }));
    };
    const cancelAlarm = setAlarm(Math.max(this.endsAt, Date.now()) + grace, giveUp);
    const leave = onAbort(signals, (reason) => stop.abort(reason));
    try {
      for (const signal of [signals].flat()) signal?.throwIfAborted();
      return await work({
        signal: stop.signal,
        onWarning: (warning) => this.warn(warning),
        onRetry: ({ code, reason }) => {
          trouble = code === 'Unreachable' ? reason : 'it answers, but with errors';
          if (this.pastDeadline) giveUp();
          else
            this.say(
              `waiting for the API server: ${code === 'Unreachable' ? 'it is away' : 'it is not ready'}`,
            );
        },
      });
    } finally {
      cancelAlarm();
      leave();
    }
  }
}
