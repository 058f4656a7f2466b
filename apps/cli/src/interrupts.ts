import { BelayError } from '@belay/core';

const signals = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** One key press can arrive twice: npm passes on what the terminal has delivered, and `atomically` sends a signal again. */
const debounceMilliseconds = 100;

export interface Interrupts extends Disposable {
  /** Aborts at the first request to stop. */
  readonly first: AbortSignal;
  /** Aborts at the second. A third ends the process with the signal's default action. */
  readonly second: AbortSignal;
}

export function listenForInterrupts(): Interrupts {
  const [first, second] = [new AbortController(), new AbortController()];
  let isDebouncing = false;
  const stopListening = (): void => signals.forEach((signal) => process.off(signal, interrupt));
  const interrupt = (signal: NodeJS.Signals): void => {
    if (isDebouncing) return;
    isDebouncing = true;
    // Stopping may block for longer than the timer. Waiting signals are read between a timer and an immediate.
    setTimeout(() => setImmediate(() => (isDebouncing = false)), debounceMilliseconds).unref();
    const next = [first, second].find((controller) => !controller.signal.aborted);
    if (next !== undefined) return next.abort(new BelayError('Interrupted', `interrupted by ${signal}`));
    stopListening();
    process.kill(process.pid, signal);
  };
  signals.forEach((signal) => process.on(signal, interrupt));
  return { first: first.signal, second: second.signal, [Symbol.dispose]: stopListening };
}
