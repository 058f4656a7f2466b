import { setMaxListeners } from 'node:events';
import { onAbort } from '@belay/core';

/** Runs `work` under a controller that aborts with `signal`, and when the work ends: nothing outlives it. */
export async function withChildSignal<T>(
  signal: AbortSignal,
  work: (scope: AbortController) => Promise<T>,
): Promise<T> {
  signal.throwIfAborted();
  const scope = new AbortController();
  setMaxListeners(0, scope.signal);
  const stopListening = onAbort(signal, (reason) => scope.abort(reason));
  try {
    return await work(scope);
  } finally {
    stopListening();
    scope.abort();
  }
}
