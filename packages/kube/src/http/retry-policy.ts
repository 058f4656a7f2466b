import { backoff, BelayError } from '@belay/core';
import { ApiError } from './api-error.ts';

/** What the policy needs to know besides the error. Times are milliseconds. */
export interface RetryState {
  /** Failures of this operation so far, the present one included. */
  readonly failures: number;
  /** How long this operation has been getting this class of failure. */
  readonly failingFor: number;
  /** Whether this client ever had an answer. If not, a wrong address is likelier than an outage. */
  readonly everAnswered: boolean;
  /** Since the server came back from an outage; Infinity when there was none. */
  readonly sinceRecovery: number;
  /** Retry server errors without limit, as a wait should. */
  readonly retryForever: boolean;
  /** In [0, 1): spreads clients that failed together. */
  readonly jitter: number;
}

/** How long each class of failure is retried. */
const retryWindows = {
  firstContact: 15_000,
  serverError: 60_000,
  /** A server that has just started refuses what it has not loaded yet: roles, tokens, CRDs. */
  warmUp: 10_000,
  /** A new namespace gets its service account and quota status a moment after it appears. */
  admission: 10_000,
} as const;

const longestRetryAfter = 60_000;

/** 500s that say the request itself is wrong. */
const permanentServerError =
  /failed to create typed (patch|live) object|request is too large|larger than max/;
const admissionRace =
  /error looking up service account|status unknown for quota|on resourcequotas|No API token found/;

/** The one retry policy: how long to pause before trying again, or undefined to give up. */
export function retryPause(error: unknown, state: RetryState): number | undefined {
  if (state.failingFor >= retryWindowFor(error, state)) return undefined;
  const pause = backoff(state.failures - 1, { initial: 50, max: 1000 }) * (0.5 + state.jitter / 2);
  const asked = error instanceof ApiError ? (error.retryAfter ?? 0) : 0;
  return Math.max(pause, Math.min(asked, longestRetryAfter));
}

function retryWindowFor(error: unknown, { everAnswered, sinceRecovery, retryForever }: RetryState): number {
  if (isOutage(error)) return everAnswered ? Infinity : retryWindows.firstContact;
  // A load balancer may show a certificate of its own while it has no server behind it.
  if (error instanceof BelayError && error.code === 'UntrustedServer')
    return everAnswered ? retryWindows.serverError : 0;
  if (!(error instanceof ApiError)) return 0;
  if (error.status === 429) return Infinity;
  if (error.status >= 500 && error.status !== 501) {
    if (permanentServerError.test(error.reason)) return 0;
    return retryForever ? Infinity : retryWindows.serverError;
  }
  if (admissionRace.test(error.reason)) return retryWindows.admission;
  const notLoaded = error.status === 401 || error.status === 403 || error.pathUnknown;
  return notLoaded && sinceRecovery < retryWindows.warmUp ? retryWindows.warmUp : 0;
}

/** No answer came, so the request may or may not have been carried out. */
export function isOutage(error: unknown): boolean {
  return error instanceof BelayError && error.code === 'Unreachable';
}
