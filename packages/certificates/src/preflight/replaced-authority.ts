import type { X509Certificate } from 'node:crypto';
import { refusal } from '../errors.ts';
import type { AuthorityEntry } from '../schema/schema.ts';
import { hasAuthority, subjectOf } from '../x509/certificate.ts';
import { tryParseCertificates } from '../x509/pem.ts';
import { isReplacementOf } from '../x509/replacement.ts';

/**
 * An old checkout or a restored backup may hold an authority that has since been replaced. Throws if `pem` has
 * a replacement in place of the `versions` that the rotation uses. `where` names the bundle.
 */
export function refuseReplacedAuthority(
  { name, certFile, keyFile }: AuthorityEntry,
  versions: readonly X509Certificate[],
  pem: string | undefined,
  where: string,
): void {
  const bundle = tryParseCertificates(pem);
  const replacement = bundle.find((held) => versions.some((version) => isReplacementOf(held, version)));
  if (replacement === undefined || hasAuthority(bundle, ...versions)) return;
  throw refusal(
    `authority ${name}`,
    `it has been replaced: ${where} trusts '${subjectOf(replacement)}' instead`,
    `Bring ${certFile} and ${keyFile} from where it was replaced.`,
  );
}
