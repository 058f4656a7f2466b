import type { X509Certificate } from 'node:crypto';
import { parseDuration } from '@belay/core';
import { invalidCertificate } from '../errors.ts';
import { dayOf, expiryOf, lifetimeOf } from './certificate.ts';

export interface ValidityPeriod {
  readonly from: number;
  readonly until: number;
}

const year = 365 * 86_400_000;
/** Certificates start this long in the past, for machines whose clocks are behind. */
const backdating = 5 * 60_000;

/** The given `validity`, or else the lifetime of the certificate in use. */
export function periodFor(validity: string | undefined, lifetime: number, now: number): ValidityPeriod {
  const length = validity === undefined ? lifetime : parseDuration(validity, { days: true });
  const from = Math.floor((now - Math.min(backdating, length / 10)) / 1000) * 1000;
  // The last second that a certificate can name, which RFC 5280 uses for "never".
  return { from, until: Math.min(from + length, Date.UTC(9999, 11, 31, 23, 59, 59)) };
}

/** A leaf that expires with its authority was probably cut short, and its successor must not inherit that. */
export function intendedLifetime(leaf: X509Certificate | undefined, authority: X509Certificate): number {
  if (leaf === undefined) return year;
  const wasCut = expiryOf(leaf) === expiryOf(authority);
  return Math.max(lifetimeOf(leaf), wasCut ? Math.min(lifetimeOf(authority), year) : 0);
}

export interface LeafValidity {
  readonly name: string;
  readonly authority: string;
  readonly validity?: string | undefined;
  readonly lifetime: number;
}

/** No leaf outlives its authority: an inherited lifetime is cut with a warning, and a given `validity` is refused. */
export function leafPeriod(
  leaf: LeafValidity,
  issuer: X509Certificate,
  now: number,
): { period: ValidityPeriod; warning?: string } {
  const period = periodFor(leaf.validity, leaf.lifetime, now);
  const [limit, object] = [expiryOf(issuer), `certificate ${leaf.name}`];
  const renew = `belay certs rotate --renew-ca ${leaf.authority}`;
  const authority = `its authority '${leaf.authority}'`;
  if (limit <= now)
    throw invalidCertificate(object, `${authority} expired on ${dayOf(limit)}`, `Renew that: ${renew}`);
  if (period.until <= limit) return { period };
  const ends = `${authority} expires on ${dayOf(limit)}`;
  if (leaf.validity !== undefined) {
    const reason = `a validity of ${leaf.validity} is too long: ${ends}`;
    throw invalidCertificate(object, reason, `Shorten it, or run: ${renew}`);
  }
  return {
    period: { ...period, until: limit },
    warning: `${object}: its lifetime is cut, because ${ends}. To extend that: ${renew}`,
  };
}
