import { BelayError } from '@belay/core';
import type { CallOptions } from '@belay/kube';

/** The options of a request made with the server's own rights while someone waits. It does not wait out an outage. */
export function withoutWaiting(): CallOptions {
  const abort = new AbortController();
  const timedOut = (): void =>
    abort.abort(new BelayError('TimedOut', 'the API server has not answered within 10s'));
  setTimeout(timedOut, 10_000).unref();
  let retriesLeft = 2;
  const onRetry = (error: BelayError): void => {
    if (retriesLeft-- === 0) abort.abort(error);
  };
  return { signal: abort.signal, onRetry };
}
