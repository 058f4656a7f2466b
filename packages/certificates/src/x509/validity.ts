import type { X509Certificate } from 'node:crypto';
import { parseDuration } from '@belay/core';
import { dayOf, expiryOf, lifetimeOf } from './certificate.ts';
import type { Period } from './issue.ts';
import { invalid } from './pem.ts';

const year = 365 * 86_400_000;
/** For machines whose clocks are behind. */
const backdating = 5 * 60_000;

/** The given `validity`, or else the lifetime of the certificate in use. */
export function periodFor(validity: string | undefined, lifetime: number, now: number): Period {
  const length = validity === undefined ? lifetime : parseDuration(validity, { days: true });
  const from = Math.floor((now - Math.min(backdating, length / 10)) / 1000) * 1000;
  // The last second that a certificate can name, which RFC 5280 uses for "never".
  return { from, until: Math.min(from + length, Date.UTC(9999, 11, 31, 23, 59, 59)) };
}

/** One that ends with its authority but began later was cut short, and that must not pass to its successor. */
export function intendedLifetime(leaf: X509Certificate | undefined, authority: X509Certificate): number {
  if (leaf === undefined) return year;
  const wasCut = expiryOf(leaf) === expiryOf(authority);
  return Math.max(lifetimeOf(leaf), wasCut ? Math.min(lifetimeOf(authority), year) : 0);
}

export interface Wish {
  readonly name: string;
  readonly authority: string;
  readonly validity?: string | undefined;
  readonly lifetime: number;
}

/** No leaf outlives its authority: a kept lifetime is cut with a warning, and a given one is refused. */
export function leafPeriod(
  wish: Wish,
  issuer: X509Certificate,
  now: number,
): { period: Period; warning?: string } {
  const period = periodFor(wish.validity, wish.lifetime, now);
  const [limit, object] = [expiryOf(issuer), `certificate ${wish.name}`];
  const renew = `belay certs rotate --renew-ca ${wish.authority}`;
  if (limit <= now)
    throw invalid(
      object,
      `its authority '${wish.authority}' expired on ${dayOf(limit)}`,
      `Renew that: ${renew}`,
    );
  if (period.until <= limit) return { period };
  const ends = `its authority '${wish.authority}' expires on ${dayOf(limit)}`;
  if (wish.validity !== undefined)
    throw invalid(
      object,
      `a validity of ${wish.validity} is too long: ${ends}`,
      `Shorten it, or run: ${renew}`,
    );
  return {
    period: { ...period, until: limit },
    warning: `${object}: its lifetime is cut, because ${ends}. To extend that: ${renew}`,
  };
}
