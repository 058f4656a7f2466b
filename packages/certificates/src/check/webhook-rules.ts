// Whether the API server would accept the certificate behind a webhook's Service. Pure.
import type { X509Certificate } from 'node:crypto';
import { rootCertificates } from 'node:tls';
import { isIssuedBy, isSame } from '../x509/certificate.ts';
import { soundIn } from '../x509/pem.ts';
import type { Finding } from './report.ts';

export interface Caller {
  /** `NAME.NAMESPACE.svc` */
  readonly host: string;
  /** Empty for one that goes by the system's authorities. */
  readonly bundle: string;
}

/** `chain` is the leaf, and whatever is presented with it. */
export function misfits([leaf, ...links]: readonly X509Certificate[], { host, bundle }: Caller): Finding[] {
  if (leaf === undefined) return [];
  const findings: Finding[] = [];
  // Go ignores the common name, and takes a wildcard only as a whole label.
  if (leaf.checkHost(host, { subject: 'never', partialWildcards: false }) === undefined) {
    const names = leaf.subjectAltName?.replace(/DNS:|IP Address:/g, '') ?? 'no alternative name';
    findings.push({ code: 'name-mismatch', message: `it names ${names}, but is called as ${host}` });
  }
  if (!leadsTo(leaf, links, soundIn(bundle || rootCertificates.join('\n')))) {
    const issuer = `'${leaf.issuer?.replaceAll('\n', ',')}'`;
    const message = bundle
      ? `the caBundle lacks its authority ${issuer}`
      : `there is no caBundle, and its authority ${issuer} is not a public one`;
    findings.push({ code: 'untrusted', message });
  }
  return findings;
}

function leadsTo(
  certificate: X509Certificate,
  links: readonly X509Certificate[],
  trusted: readonly X509Certificate[],
): boolean {
  return (
    trusted.some((root) => isSame(root, certificate) || isIssuedBy(certificate, root)) ||
    links.some(
      (link) =>
        isIssuedBy(certificate, link) &&
        leadsTo(
          link,
          links.filter((other) => other !== link),
          trusted,
        ),
    )
  );
}

/** Whether a server could present it. Node lists the extended usages as `keyUsage`. */
export function canServe(certificate: X509Certificate): boolean {
  return certificate.keyUsage?.includes('1.3.6.1.5.5.7.3.1') ?? true;
}
