import { BelayError } from '@belay/core';

const signals = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** npm passes on a Ctrl-C that the terminal has already delivered, so one key press can arrive twice. */
const debounceMilliseconds = 100;

export interface Interrupts extends Disposable {
  /** Aborts at the first request to stop. */
  readonly first: AbortSignal;
  /** Aborts at the second. A third ends the process with the signal's default action. */
  readonly second: AbortSignal;
}

export function listenForInterrupts(): Interrupts {
  const [first, second] = [new AbortController(), new AbortController()];
  let lastAt = -Infinity;
  const stopListening = (): void => signals.forEach((signal) => process.off(signal, interrupt));
  const interrupt = (signal: NodeJS.Signals): void => {
    if (performance.now() - lastAt < debounceMilliseconds) return;
    lastAt = performance.now();
    const next = [first, second].find((controller) => !controller.signal.aborted);
    if (next !== undefined) return next.abort(new BelayError('Interrupted', `interrupted by ${signal}`));
    stopListening();
    process.kill(process.pid, signal);
  };
  signals.forEach((signal) => process.on(signal, interrupt));
  return { first: first.signal, second: second.signal, [Symbol.dispose]: stopListening };
}
