// An authority's replacement has the same subject, but for a random suffix on its common name.
import { randomBytes, type X509Certificate } from 'node:crypto';

const suffix = /@[\da-f]{8}$/;

export function replacementName(commonName: string | undefined): string {
  return `${baseName(commonName)}@${randomBytes(4).toString('hex')}`;
}

export function isReplacementOf(later: X509Certificate, earlier: X509Certificate): boolean {
  const [a, b] = [splitSubject(later), splitSubject(earlier)];
  return (
    suffix.test(a.commonName ?? '') &&
    baseName(a.commonName) === baseName(b.commonName) &&
    a.rest === b.rest &&
    (!suffix.test(b.commonName ?? '') || Date.parse(later.validFrom) >= Date.parse(earlier.validFrom))
  );
}

/** Leaves room for the suffix, since a common name has at most 64 characters. */
function baseName(commonName = 'ca'): string {
  return commonName.replace(suffix, '').slice(0, 55);
}

function splitSubject({ subject }: X509Certificate): { commonName: string | undefined; rest: string } {
  const parts = subject?.split('\n') ?? [];
  return {
    commonName: parts.find((part) => part.startsWith('CN='))?.slice(3),
    rest: parts.filter((part) => !part.startsWith('CN=')).join(),
  };
}
