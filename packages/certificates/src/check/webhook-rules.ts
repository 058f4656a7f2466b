// Whether the API server would accept the certificate behind a webhook's Service. Pure.
import type { X509Certificate } from 'node:crypto';
import { rootCertificates } from 'node:tls';
import { isIssuedBy, isSameCertificate } from '../x509/certificate.ts';
import { tryParseCertificates } from '../x509/pem.ts';
import type { CertificateFinding } from './report.ts';

/** `host` is `NAME.NAMESPACE.svc`. With an empty `bundle`, the API server uses the system's authorities. */
export function webhookFindings(
  chain: readonly X509Certificate[],
  host: string,
  bundle: string,
): CertificateFinding[] {
  const [leaf, ...links] = chain;
  if (leaf === undefined) return [];
  const findings: CertificateFinding[] = [];
  // Go ignores the common name, and takes a wildcard only as a whole label.
  if (leaf.checkHost(host, { subject: 'never', partialWildcards: false }) === undefined) {
    const names = leaf.subjectAltName?.replace(/DNS:|IP Address:/g, '') ?? 'no alternative name';
    findings.push({ code: 'name-mismatch', message: `it names ${names}, but is called as ${host}` });
  }
  if (!chainsTo(leaf, links, tryParseCertificates(bundle || rootCertificates.join('\n')))) {
    const issuer = `'${leaf.issuer?.replaceAll('\n', ',')}'`;
    const message = bundle
      ? `the caBundle lacks its authority ${issuer}`
      : `there is no caBundle, and its authority ${issuer} is not a public one`;
    findings.push({ code: 'untrusted', message });
  }
  return findings;
}

function chainsTo(
  certificate: X509Certificate,
  links: readonly X509Certificate[],
  roots: readonly X509Certificate[],
): boolean {
  if (roots.some((root) => isSameCertificate(root, certificate) || isIssuedBy(certificate, root)))
    return true;
  return links.some(
    (link, at) => isIssuedBy(certificate, link) && chainsTo(link, links.toSpliced(at, 1), roots),
  );
}

/** Whether a server could present it. Node lists the extended usages as `keyUsage`. */
export function canServe(certificate: X509Certificate): boolean {
  return certificate.keyUsage?.includes('1.3.6.1.5.5.7.3.1') ?? true;
}
