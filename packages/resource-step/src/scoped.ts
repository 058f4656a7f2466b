import { setMaxListeners } from 'node:events';

/** Runs `work` under a controller that aborts with `signal`, and when the work ends: nothing outlives it. */
export async function scoped<T>(
  signal: AbortSignal,
  work: (scope: AbortController) => Promise<T>,
): Promise<T> {
  signal.throwIfAborted();
  const scope = new AbortController();
  setMaxListeners(0, scope.signal);
  const abort = (): void => scope.abort(signal.reason);
  signal.addEventListener('abort', abort);
  try {
    return await work(scope);
  } finally {
    signal.removeEventListener('abort', abort);
    scope.abort();
  }
}
