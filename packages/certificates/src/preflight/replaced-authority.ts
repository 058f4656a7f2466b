// An old checkout or a restored backup may still hold an authority that has been replaced since. Pure.
import type { X509Certificate } from 'node:crypto';
import { BelayError } from '@belay/core';
import type { AuthorityEntry } from '../schema/schema.ts';
import { isSameAuthority, subjectOf } from '../x509/certificate.ts';

/** What a replacement adds to an authority's common name. */
const suffix = /@[\da-f]{8}$/;

/** The common name that all of an authority's replacements share. */
export function baseName(commonName = 'ca'): string {
  return commonName.replace(suffix, '').slice(0, 55);
}

export interface Holder {
  readonly name: string;
  readonly certificates: readonly X509Certificate[];
}

/** Throws if a holder has gone over to a replacement of the authority. `editions` are those that the rotation uses. */
export function refuseReplaced(
  { name, certFile, keyFile }: AuthorityEntry,
  editions: readonly X509Certificate[],
  holders: readonly Holder[],
): void {
  for (const { name: holder, certificates } of holders) {
    if (certificates.some((held) => editions.some((edition) => isSameAuthority(held, edition)))) continue;
    const successor = certificates.find((held) => editions.some((edition) => succeeds(held, edition)));
    if (successor === undefined) continue;
    throw new BelayError(
      'RotationRefused',
      `it has been replaced: ${holder} trusts '${subjectOf(successor)}' instead`,
      {
        object: `authority ${name}`,
        remedy: `Bring ${certFile} and ${keyFile} from where it was replaced.`,
      },
    );
  }
}

function succeeds(later: X509Certificate, earlier: X509Certificate): boolean {
  const [a, b] = [partsOf(later), partsOf(earlier)];
  return (
    suffix.test(a.commonName ?? '') &&
    baseName(a.commonName) === baseName(b.commonName) &&
    a.rest === b.rest &&
    (!suffix.test(b.commonName ?? '') || Date.parse(later.validFrom) >= Date.parse(earlier.validFrom))
  );
}

function partsOf({ subject }: X509Certificate): { commonName: string | undefined; rest: string } {
  const parts = subject?.split('\n') ?? [];
  return {
    commonName: parts.find((part) => part.startsWith('CN='))?.slice(3),
    rest: parts.filter((part) => !part.startsWith('CN=')).join(),
  };
}
