// What is wrong with a certificate. Pure.
import type { X509Certificate } from 'node:crypto';
import { BelayError } from '@belay/core';
import type { Sighting } from '../cluster/tls-probe.ts';
import { dayOf, expiryOf, isSame, subjectOf } from '../x509/certificate.ts';
import { chainIn, keyIn } from '../x509/pem.ts';

export interface Finding {
  readonly code:
    | 'expired'
    | 'expiring'
    | 'not-yet-valid'
    | 'key-mismatch'
    | 'not-served'
    | 'not-deployed'
    | 'name-mismatch'
    | 'unreachable'
    | 'untrusted'
    | 'unreadable';
  readonly message: string;
}

/** One row of `belay certs check`. */
export interface Report {
  readonly name: string;
  readonly subject?: string;
  readonly notAfter?: string;
  readonly fingerprint?: string;
  readonly managedBy: string | undefined;
  readonly findings: readonly Finding[];
}

export interface Horizon {
  readonly now: number;
  /** Milliseconds before its expiry from which a certificate is flagged. */
  readonly within: number;
}

export interface Specimen {
  readonly name: string;
  readonly managedBy: string | undefined;
  /** Each may throw. */
  readonly pem: () => string;
  readonly key?: () => string | undefined;
  /** Every certificate of a bundle gets a row; of a chain, the first. */
  readonly isBundle?: boolean;
  /** What is known against all of it. */
  readonly findings?: readonly Finding[];
  /** What else is known against each certificate. */
  readonly judge?: (certificate: X509Certificate) => readonly Finding[];
}

export function reportsOn(specimen: Specimen, horizon: Horizon): Report[] {
  const { name, managedBy, isBundle, judge } = specimen;
  try {
    const chain = chainIn(specimen.pem(), name);
    return (isBundle ? chain : chain.slice(0, 1)).map((certificate) => ({
      name,
      subject: subjectOf(certificate),
      notAfter: new Date(expiryOf(certificate)).toISOString(),
      fingerprint: certificate.fingerprint256,
      managedBy,
      findings: [
        ...byTime(certificate, horizon),
        ...(isBundle
          ? []
          : chain.slice(1).flatMap((link) => byTime(link, horizon, `'${subjectOf(link)}' in its chain`))),
        ...byKey(certificate, specimen),
        ...(specimen.findings ?? []),
        ...(judge?.(certificate) ?? []),
      ],
    }));
  } catch (error) {
    return [{ name, managedBy, findings: [unreadable(error)] }];
  }
}

export function byServed(certificate: X509Certificate, sightings: readonly Sighting[]): Finding[] {
  const findings = sightings.flatMap((sighting): Finding[] => {
    if (sighting.certificate === undefined)
      return [{ code: 'unreachable', message: `${sighting.where}: ${sighting.trouble}` }];
    if (isSame(sighting.certificate, certificate)) return [];
    const other = `one that expires on ${dayOf(expiryOf(sighting.certificate))}`;
    return [{ code: 'not-served', message: `it is stored but not served: ${sighting.where} shows ${other}` }];
  });
  return [...new Map(findings.map((finding) => [finding.message, finding])).values()];
}

/** What cannot be read comes first. */
export function byExpiry(reports: readonly Report[]): Report[] {
  // Two webhooks of one configuration have one name, and only one of them may be at fault.
  const worstLast = reports.toSorted((a, b) => a.findings.length - b.findings.length);
  const distinct = new Map(worstLast.map((report) => [`${report.name} ${report.fingerprint}`, report]));
  const rank = ({ notAfter = '', name }: Report): string => `${notAfter} ${name}`;
  return [...distinct.values()].toSorted((a, b) => (rank(a) < rank(b) ? -1 : 1));
}

function byTime(certificate: X509Certificate, { now, within }: Horizon, it = 'it'): Finding[] {
  const [start, end] = [Date.parse(certificate.validFrom), expiryOf(certificate)];
  if (end <= now) return [{ code: 'expired', message: `${it} expired on ${dayOf(end)}` }];
  if (end <= now + within) return [{ code: 'expiring', message: `${it} expires on ${dayOf(end)}` }];
  return start > now
    ? [{ code: 'not-yet-valid', message: `${it} is not valid until ${new Date(start).toISOString()}` }]
    : [];
}

function byKey(certificate: X509Certificate, { name, key }: Specimen): Finding[] {
  try {
    const pem = key?.();
    if (pem === undefined || certificate.checkPrivateKey(keyIn(pem, name).key)) return [];
    return [{ code: 'key-mismatch', message: 'its key does not match' }];
  } catch (error) {
    return [unreadable(error)];
  }
}

function unreadable(error: unknown): Finding {
  if (!(error instanceof BelayError)) throw error;
  return {
    code: 'unreadable',
    message: [error.reason, error.remedy?.replace(/\.$/, '')].filter(Boolean).join('. '),
  };
}
