// Properties and comparisons of parsed certificates.
import type { X509Certificate } from 'node:crypto';

export function expiryOf(certificate: X509Certificate): number {
  return Date.parse(certificate.validTo);
}

export function lifetimeOf(certificate: X509Certificate): number {
  return expiryOf(certificate) - Date.parse(certificate.validFrom);
}

export function dayOf(time: number): string {
  return new Date(time).toISOString().slice(0, 10);
}

/** The subject on one line. Node gives undefined for an empty subject. */
export function subjectOf(certificate: X509Certificate): string {
  return (certificate.subject ?? '').replaceAll('\n', ',');
}

export function isSameCertificate(a: X509Certificate, b: X509Certificate): boolean {
  return a.raw.equals(b.raw);
}

/** Whether both are versions of one authority. With the same subject and key, they verify the same leaves. */
export function isSameAuthority(a: X509Certificate, b: X509Certificate): boolean {
  return a.subject === b.subject && a.publicKey.equals(b.publicKey);
}

/** Whether a bundle has any version of one of these authorities. */
export function hasAuthority(bundle: readonly X509Certificate[], ...authorities: X509Certificate[]): boolean {
  return bundle.some((held) => authorities.some((authority) => isSameAuthority(held, authority)));
}

/** Whether one could be a renewal of the other. */
export function isSameIdentity(a: X509Certificate, b: X509Certificate): boolean {
  return a.subject === b.subject && a.subjectAltName === b.subjectAltName;
}

export function isIssuedBy(certificate: X509Certificate, authority: X509Certificate): boolean {
  return certificate.issuer === authority.subject && certificate.verify(authority.publicKey);
}

/** A version 1 certificate has no extension that could mark it as an authority. */
export function isAuthority(certificate: X509Certificate): boolean {
  return certificate.ca || (certificate.raw[8] !== 0xa0 && certificate.subject === certificate.issuer);
}
