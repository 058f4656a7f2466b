// Decides what is wrong with a certificate. Pure.
import type { X509Certificate } from 'node:crypto';
import { BelayError } from '@belay/core';
import type { ProbeResult } from '../cluster/tls-probe.ts';
import { dayOf, expiryOf, isSameCertificate, isSameIdentity, subjectOf } from '../x509/certificate.ts';
import { parseChain, parseKey } from '../x509/pem.ts';

export interface CertificateFinding {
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
export interface CertificateReport {
  readonly name: string;
  readonly subject?: string;
  readonly notAfter?: string;
  readonly fingerprint?: string;
  readonly managedBy: string | undefined;
  readonly findings: readonly CertificateFinding[];
}

export interface ExpiryWindow {
  readonly now: number;
  /** A certificate is flagged if it expires within this many milliseconds. */
  readonly within: number;
}

/** A certificate, a chain or a bundle to report on. */
export interface CheckTarget {
  readonly name: string;
  readonly managedBy: string | undefined;
  /** If this or `key` throws a BelayError, the finding is `unreadable`. */
  readonly pem: () => string;
  readonly key?: () => string | undefined;
  /** Every certificate of a bundle gets a row. Of a chain, only the leaf does. */
  readonly isBundle?: boolean;
  /** Findings that apply to every row. */
  readonly findings?: readonly CertificateFinding[];
  /** Gives further findings for one certificate. */
  readonly inspect?: (certificate: X509Certificate) => readonly CertificateFinding[];
}

export function reportsOn(target: CheckTarget, window: ExpiryWindow): CertificateReport[] {
  const { name, managedBy, isBundle, inspect } = target;
  try {
    const chain = parseChain(target.pem(), name);
    const links = isBundle ? [] : chain.slice(1);
    return (isBundle ? chain : chain.slice(0, 1)).map((certificate) => ({
      name,
      subject: subjectOf(certificate),
      notAfter: new Date(expiryOf(certificate)).toISOString(),
      fingerprint: certificate.fingerprint256,
      managedBy,
      findings: [
        ...validityFindings(certificate, window),
        ...links.flatMap((link) => validityFindings(link, window, `'${subjectOf(link)}' in its chain`)),
        ...keyFindings(certificate, target),
        ...(target.findings ?? []),
        ...(inspect?.(certificate) ?? []),
      ],
    }));
  } catch (error) {
    return [{ name, managedBy, findings: [unreadable(error)] }];
  }
}

export function servingFindings(
  certificate: X509Certificate,
  results: readonly ProbeResult[],
): CertificateFinding[] {
  const findings = results.flatMap((result): CertificateFinding[] => {
    if (result.certificate === undefined)
      return [{ code: 'unreachable', message: `${result.where}: ${result.failure}` }];
    if (isSameCertificate(result.certificate, certificate)) return [];
    const other = `one that expires on ${dayOf(expiryOf(result.certificate))}`;
    return [{ code: 'not-served', message: `it is stored but not served: ${result.where} shows ${other}` }];
  });
  return [...new Map(findings.map((finding) => [finding.message, finding])).values()];
}

/** For a Secret that no plan ties to an address: the servers that still present an earlier version of it. */
export function outdatedServers(
  stored: X509Certificate,
  results: readonly ProbeResult[],
): CertificateFinding[] {
  // If the served certificate is the newer one, the Secret is only a leftover.
  const latest = Date.parse(stored.validFrom) + 3_600_000;
  const isOutdated = ({ certificate: served }: ProbeResult): boolean =>
    served !== undefined && isSameIdentity(served, stored) && Date.parse(served.validFrom) <= latest;
  return servingFindings(stored, results.filter(isOutdated));
}

/** Without duplicates. Certificates that cannot be read come first. */
export function sortedByExpiry(reports: readonly CertificateReport[]): CertificateReport[] {
  // Two webhooks of one configuration have the same name, and perhaps only one of them is at fault.
  const worstLast = reports.toSorted((a, b) => a.findings.length - b.findings.length);
  const distinct = new Map(worstLast.map((report) => [`${report.name} ${report.fingerprint}`, report]));
  const rank = ({ notAfter = '', name }: CertificateReport): string => `${notAfter} ${name}`;
  return [...distinct.values()].toSorted((a, b) => (rank(a) < rank(b) ? -1 : 1));
}

function validityFindings(
  certificate: X509Certificate,
  { now, within }: ExpiryWindow,
  it = 'it',
): CertificateFinding[] {
  const [start, end] = [Date.parse(certificate.validFrom), expiryOf(certificate)];
  if (end <= now) return [{ code: 'expired', message: `${it} expired on ${dayOf(end)}` }];
  if (end <= now + within) return [{ code: 'expiring', message: `${it} expires on ${dayOf(end)}` }];
  return start > now
    ? [{ code: 'not-yet-valid', message: `${it} is not valid until ${new Date(start).toISOString()}` }]
    : [];
}

function keyFindings(certificate: X509Certificate, { name, key }: CheckTarget): CertificateFinding[] {
  try {
    const pem = key?.();
    if (pem === undefined || certificate.checkPrivateKey(parseKey(pem, name).key)) return [];
    return [{ code: 'key-mismatch', message: 'its key does not match' }];
  } catch (error) {
    return [unreadable(error)];
  }
}

function unreadable(error: unknown): CertificateFinding {
  if (!(error instanceof BelayError)) throw error;
  const message = [error.reason, error.remedy?.replace(/\.$/, '')].filter(Boolean).join('. ');
  return { code: 'unreadable', message };
}
