import type { X509Certificate } from 'node:crypto';
import { isSameAuthority, isSameCertificate } from './certificate.ts';
import { parseCertificates, toPem } from './pem.ts';

export interface BundleEdit {
  readonly add: readonly X509Certificate[];
  /** Every version of this authority is removed, except one that is in `add`. */
  readonly drop?: X509Certificate | undefined;
  /** A bundle that already has this certificate is left as it is. */
  readonly unless?: X509Certificate | undefined;
}

const certificateBlock =
  /^[ \t]*-----BEGIN CERTIFICATE-----[^]*?-----END CERTIFICATE-----[ \t]*(?:\r?\n)?|-----BEGIN CERTIFICATE-----[^]*?-----END CERTIFICATE-----(?:\r?\n)?/gm;

export function hasCertificate(bundle: readonly X509Certificate[], certificate: X509Certificate): boolean {
  return bundle.some((held) => isSameCertificate(held, certificate));
}

/** Other authorities keep their order, and applying the edit again changes nothing. */
export function editBundle(
  bundle: readonly X509Certificate[],
  { add, drop, unless }: BundleEdit,
): X509Certificate[] {
  if (unless && hasCertificate(bundle, unless)) return [...bundle];
  const missing = add.filter((wanted) => !hasCertificate(bundle, wanted));
  const isDropped = (held: X509Certificate): boolean =>
    drop !== undefined && isSameAuthority(held, drop) && !hasCertificate(add, held);
  const position = bundle.findIndex(isDropped);
  const rest = bundle.filter((held) => !isDropped(held));
  return rest.toSpliced(position === -1 ? rest.length : position, 0, ...missing);
}

/** Edits a bundle's text, and keeps its comments, other blocks and line endings. `object` names it in errors. */
export function editBundleText(text: string, edit: BundleEdit, object: string): string {
  const held = parseCertificates(text, object);
  const wanted = editBundle(held, edit);
  const newline = text.includes('\r\n') ? '\r\n' : '\n';
  const added = toPem(wanted.filter((certificate) => !held.includes(certificate))).replaceAll('\n', newline);
  const stays = held.map((certificate) => wanted.includes(certificate));
  if (added === '' && stays.every(Boolean)) return text;
  const terminated = (part: string): string => (/[^\n]$/.test(part) ? part + newline : part);
  if (held.length === 0) return terminated(text) + added;
  // The new authority goes next to its predecessor, so that it ends up under that one's comment.
  const predecessor = held.findIndex((found, at) => !stays[at] || hasCertificate(edit.add, found));
  const position = predecessor === -1 ? held.length - 1 : predecessor;
  let index = -1;
  return text.replace(certificateBlock, (block) => {
    const kept = stays[++index] ? block : '';
    return index === position ? terminated(kept) + added : kept;
  });
}
