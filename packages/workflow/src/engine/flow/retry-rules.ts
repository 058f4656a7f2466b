import type { Scope } from '@belay/expressions';
import type { RetryStrategy } from '../../spec/schema.ts';
import { readCount, readRetryPolicy, readSeconds, type RetryPolicy } from '../../spec/settings.ts';
import type { NodeStatus } from '../../status/types.ts';

/** A `retryStrategy` with its tags filled. Times are milliseconds. */
export interface RetryRules {
  readonly limit: number;
  readonly policy: RetryPolicy;
  readonly pause: number;
  readonly factor: number;
  readonly cap: number;
  readonly maxDuration: number;
}

/**
 * Argo spends seconds starting each attempt, and workflows without a backoff rely on that. A step here can
 * fail in a millisecond, which would use up its limit at once, or hammer the API server if it has none.
 */
const defaultBackoff = { pause: 100, factor: 2, cap: 5000 };

export function retryRules(
  { limit, retryPolicy, expression, backoff = {} }: RetryStrategy,
  scope: Scope,
): RetryRules {
  const read = <T>(text: string | undefined, reader: (filled: string) => T): T | undefined =>
    text ? reader(scope.fill(text)) : undefined;
  const pause = read(backoff.duration, readSeconds);
  return {
    limit: read(limit, readCount) ?? Infinity,
    policy: read(retryPolicy, readRetryPolicy) ?? (expression ? 'Always' : 'OnFailure'),
    maxDuration: read(backoff.maxDuration, readSeconds) ?? Infinity,
    ...(pause === undefined
      ? defaultBackoff
      : {
          pause,
          factor: read(backoff.factor, readCount) || 1,
          cap: read(backoff.cap, readSeconds) ?? Infinity,
        }),
  };
}

export function pauseAfter(attempts: number, { pause, factor, cap }: RetryRules): number {
  return pause === 0 ? 0 : Math.min(pause * factor ** (attempts - 1), cap);
}

/** As in Argo, this goes by the node's message, which is all that a stored node says about its failure. */
const transient =
  /cannot reach the API server|is unavailable|etcdserver: |exceeded quota|on resourcequota|Error from server \((TooManyRequests|ServiceUnavailable|InternalError|ServerTimeout|Timeout|HTTP 5\d\d)\)/;

export function policyRetries(policy: RetryPolicy, { phase, message = '' }: NodeStatus): boolean {
  switch (policy) {
    case 'Always':
      return true;
    case 'OnFailure':
      return phase === 'Failed';
    case 'OnError':
      return phase === 'Error';
    case 'OnTransientError':
      return transient.test(message);
  }
}
