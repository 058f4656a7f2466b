// When a candidate may take a Lease. No I/O.
import type { LeaseObject } from '@belay/core';
import { leaseSeconds } from './record.ts';

/** What a candidate knows of the holder that it waits for. Times are milliseconds. */
export interface ObservedHolder {
  readonly identity: string;
  readonly resourceVersion: string | undefined;
  /** When this version was first read, by the monotonic clock. */
  readonly changedAt: number;
  /** The candidate's pauses since then or since an error. Neither an outage nor a wrong clock adds to it. */
  readonly waited: number;
  /** Whether it was seen to renew the Lease, or holds it far into the future. */
  readonly alive: boolean;
}

interface Candidate {
  readonly identity: string;
  /** A fenced holder stops by itself even in an outage, so all time counts against it, not only `waited`. */
  readonly fenced: boolean;
  readonly monotonicTime: number;
  readonly serverTime: number;
}

/**
 * The holder to wait for, or undefined when the Lease may be taken: it is free, it is the candidate's own, or it has
 * both expired and gone a whole duration without a renewal.
 */
export function blockingHolder(
  lease: LeaseObject | undefined,
  previous: ObservedHolder | undefined,
  candidate: Candidate,
): ObservedHolder | undefined {
  const { holderIdentity: identity, renewTime, leaseDurationSeconds = 0 } = lease?.spec ?? {};
  if (!identity || identity === candidate.identity) return undefined;
  const resourceVersion = lease?.metadata.resourceVersion;
  const renewed = previous !== undefined && previous.resourceVersion !== resourceVersion;
  const { changedAt, waited } =
    previous && !renewed ? previous : { changedAt: candidate.monotonicTime, waited: 0 };
  const unrenewedFor = candidate.fenced ? candidate.monotonicTime - changedAt : waited;
  const timeLeft = (Date.parse(renewTime ?? '') || 0) + leaseDurationSeconds * 1000 - candidate.serverTime;
  // A fenced holder may act until nearly the end of the duration that it has declared.
  const seconds = candidate.fenced ? Math.max(leaseDurationSeconds, leaseSeconds) : leaseSeconds;
  if (unrenewedFor >= seconds * 1000 && timeLeft <= 0) return undefined;
  const alive = previous?.alive || renewed || timeLeft > 2 * leaseSeconds * 1000;
  return { identity, resourceVersion, changedAt, waited, alive };
}
