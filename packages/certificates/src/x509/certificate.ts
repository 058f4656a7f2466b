// What can be read off certificates.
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

/** On one line. Node gives nothing for an empty subject. */
export function subjectOf(certificate: X509Certificate): string {
  return (certificate.subject ?? '').replaceAll('\n', ',');
}

export function isSame(a: X509Certificate, b: X509Certificate): boolean {
  return a.raw.equals(b.raw);
}

/** Whether they are editions of one authority, and so vouch for the same leaves. */
export function isSameAuthority(a: X509Certificate, b: X509Certificate): boolean {
  return a.subject === b.subject && a.publicKey.equals(b.publicKey);
}

/** Whether one could be a renewal of the other. */
export function isSameIdentity(a: X509Certificate, b: X509Certificate): boolean {
  return a.subject === b.subject && a.subjectAltName === b.subjectAltName;
}

export function isIssuedBy(certificate: X509Certificate, authority: X509Certificate): boolean {
  return certificate.issuer === authority.subject && certificate.verify(authority.publicKey);
}

export interface BundleEdit {
  readonly add: readonly X509Certificate[];
  /** Every edition of this authority that is not added goes. */
  readonly drop?: X509Certificate | undefined;
  /** A bundle that has this one already is left as it is. */
  readonly unless?: X509Certificate | undefined;
}

/** A bundle after an edit. Other authorities keep their places, and a second edit changes nothing. */
export function edited(
  bundle: readonly X509Certificate[],
  { add, drop, unless }: BundleEdit,
): X509Certificate[] {
  if (unless && bundle.some((held) => isSame(held, unless))) return [...bundle];
  const missing = add.filter((wanted) => !bundle.some((held) => isSame(held, wanted)));
  const goes = (held: X509Certificate): boolean =>
    drop !== undefined && isSameAuthority(held, drop) && !add.some((wanted) => isSame(held, wanted));
  const place = bundle.findIndex(goes);
  const rest = bundle.filter((held) => !goes(held));
  return rest.toSpliced(place === -1 ? rest.length : place, 0, ...missing);
}

export function isEdited(bundle: readonly X509Certificate[], edit: BundleEdit): boolean {
  const wanted = edited(bundle, edit);
  return wanted.length === bundle.length && wanted.every((certificate) => bundle.includes(certificate));
}
