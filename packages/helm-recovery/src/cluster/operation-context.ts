import { BelayError, formatDuration, onAbort, setAlarm, type ErrorCode, type Signals } from '@belay/core';
import type { CallOptions } from '@belay/kube';

export interface OperationOptions {
  /** What is being done or waited for. The same message never comes twice in a row. */
  readonly onProgress?: ((message: string) => void) | undefined;
  /** No warning comes twice. */
  readonly onWarning?: ((warning: string) => void) | undefined;
  /** Milliseconds after which no wait goes on and no attempt starts. A running Helm is left alone. Default 30 minutes. */
  readonly deadline?: number | undefined;
  /** Stops the work, and leaves a release that the next run can continue. */
  readonly signal?: AbortSignal | undefined;
}

const defaultDeadline = 30 * 60_000;
/** Requests that start near or after the deadline still get this long. */
const grace = 10_000;

/** The deadline of one operation, such as an upgrade or a rotation, and where its progress and warnings go. */
export class OperationContext {
  readonly endsAt: number;
  readonly #subject: string;
  readonly #options: OperationOptions;
  readonly #warned = new Set<string>();
  #said: string | undefined;

  constructor(subject: string, options: OperationOptions) {
    this.#subject = subject;
    this.#options = options;
    this.endsAt = Date.now() + (options.deadline ?? defaultDeadline);
  }

  get pastDeadline(): boolean {
    return Date.now() >= this.endsAt;
  }

  /** Reports progress. */
  say(message: string): void {
    if (message !== this.#said) this.#options.onProgress?.((this.#said = message));
  }

  warn(warning: string): void {
    if (!this.#warned.has(warning)) this.#options.onWarning?.(warning);
    this.#warned.add(warning);
  }

  /** An error about this operation's subject. */
  error(code: ErrorCode, reason: string, remedy: string | undefined): BelayError {
    return new BelayError(code, reason, { object: this.#subject, remedy });
  }

  /** Runs requests that are retried through an outage until the deadline. */
  async withDeadline<T>(signals: Signals, work: (calls: CallOptions) => Promise<T>): Promise<T> {
    const stop = new AbortController();
    let trouble = 'it did not answer';
    const giveUp = (): void => {
      const reason = `the API server was not ready by the deadline of ${formatDuration(this.#options.deadline ?? defaultDeadline)}: ${trouble}`;
      stop.abort(this.error('TimedOut', reason, 'Run the same command again when it is back.'));
    };
    const cancelAlarm = setAlarm(Math.max(this.endsAt, Date.now()) + grace, giveUp);
    const leave = onAbort(signals, (reason) => stop.abort(reason));
    try {
      for (const signal of [signals].flat()) signal?.throwIfAborted();
      return await work({
        signal: stop.signal,
        onWarning: (warning) => this.warn(warning),
        onRetry: ({ code, reason }) => {
          const isAway = code === 'Unreachable';
          trouble = isAway ? reason : 'it answers, but with errors';
          if (this.pastDeadline) giveUp();
          else this.say(`waiting for the API server: ${isAway ? 'it is away' : 'it is not ready'}`);
        },
      });
    } finally {
      cancelAlarm();
      leave();
    }
  }
}
