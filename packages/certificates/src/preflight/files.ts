// Refuses, before any change, a file that is not what the plan says or that could not be written.
import { resolve } from 'node:path';
import { BelayError } from '@belay/core';
import { checkWritable, realPathOf } from '../files/atomic-file.ts';
import { authoritiesIn, changedKubeconfig } from '../files/kubeconfig-file.ts';
import { homesOf } from '../inventory/locations.ts';
import type { Holdings } from '../inventory/snapshot.ts';
import type { Journal, PemPair } from '../rotation/journal.ts';
import { successionIn, type Phase, type Succession } from '../rotation/phase.ts';
import type { CertificateEntry, PkiPlan } from '../schema/schema.ts';
import { isSameAuthority, isSameIdentity, subjectOf } from '../x509/certificate.ts';
import { certificatesIn, chainIn, keyIn } from '../x509/pem.ts';
import { checkContents, type FileRole } from './file-contents.ts';

interface Context {
  readonly plan: PkiPlan;
  readonly folder: string;
  readonly holdings: Holdings;
}

export async function checkFiles(phase: Phase, journal: Journal, context: Context): Promise<void> {
  const { plan, folder, holdings } = context;
  const succession = successionIn(journal, plan);
  if (succession) checkAuthorityFiles(succession, holdings);
  for (const leaf of phase.name === 'issue' ? journal.leaves : []) {
    const entry = plan.certificates.find(({ name }) => name === leaf.name);
    if (entry) checkLeafFiles(entry, leaf, holdings);
  }
  const written = new Map<string, { file: string; pem: string }>();
  for (const { place, pem } of phase.deliveries) {
    if (!('file' in place)) continue;
    const path = resolve(folder, place.file);
    await checkWritable(path);
    const first = written.get(realPathOf(path)) ?? { file: place.file, pem };
    if (first.pem !== pem)
      throw refusal(
        place.file,
        `it is the same file as ${first.file}`,
        'Write one path for both, or give each a file of its own.',
      );
    written.set(realPathOf(path), first);
  }
  for (const holder of phase.kubeconfigs) {
    await checkWritable(resolve(folder, holder.file));
    if (succession) changedKubeconfig(holder, phase, { succession, folder });
  }
}

function checkAuthorityFiles({ entry, old, next }: Succession, holdings: Holdings): void {
  const { name, certFile, keyFile, trustedBy = [] } = entry;
  const check = (file: string, role: FileRole): void =>
    checkContents(holdings.at({ file }) ?? '', role, file);
  // A renewal leaves the key alone, and edits the certificate's file as a bundle.
  const isRenewal = isSameAuthority(old, next);
  if (certFile === keyFile) check(certFile, 'certificate and key');
  else check(certFile, isRenewal ? 'bundle' : 'certificate');
  if (certFile !== keyFile && !isRenewal) check(keyFile, 'key');

  for (const { file } of trustedBy) {
    if (file === undefined || file === certFile) continue;
    const kubeconfig = holdings.kubeconfig(file);
    if (kubeconfig !== undefined) {
      if (authoritiesIn(kubeconfig, [old, next]).length > 0) continue;
      throw refusal(
        file,
        `no cluster in this kubeconfig trusts the authority '${name}'`,
        "Take it out of 'trustedBy', or put the authority in it first.",
      );
    }
    check(file, 'bundle');
    const held = certificatesIn(holdings.at({ file }) ?? '', file);
    if (held.length > 0 && held.every(({ ca, subject, issuer }) => !ca && subject !== issuer))
      throw refusal(
        file,
        'it should hold a bundle of authorities, but has only a leaf',
        'Check its path in the plan.',
      );
  }
}

/** What is there has to be an edition of this certificate, or its key. A run that was cut off may have written one. */
function checkLeafFiles(entry: CertificateEntry, next: PemPair, holdings: Holdings): void {
  const { name, certFile, keyFile } = entry;
  if (certFile === undefined || keyFile === undefined) return;
  const [certificates = '', keys = ''] = [certFile, keyFile].map((file) => holdings.at({ file }));
  checkContents(certificates, certFile === keyFile ? 'certificate and key' : 'certificate', certFile);
  if (certFile !== keyFile) checkContents(keys, 'key', keyFile);

  const [held] = certificatesIn(certificates, certFile);
  const inUse = homesOf(entry).flatMap(({ certificate }) =>
    certificatesIn(holdings.at(certificate) ?? '', name).slice(0, 1),
  );
  const [issued] = chainIn(next.certificate, 'the journal');
  const remedy = 'Check its path in the plan, or remove the file.';
  const isEdition = (known: typeof issued): boolean =>
    held === undefined || (held.subject ? held.subject === known.subject : isSameIdentity(held, known));
  if (held && ![issued, ...inUse.slice(0, 1)].some(isEdition))
    throw refusal(certFile, `it holds '${subjectOf(held)}', which is not the certificate ${name}`, remedy);
  if (!keys.includes('PRIVATE KEY') || certificates === next.certificate) return;
  const { key } = keyIn(keys, keyFile);
  if (![issued, ...inUse].some((known) => known.checkPrivateKey(key)))
    throw refusal(keyFile, `it holds a key that is not that of the certificate ${name}`, remedy);
}

function refusal(object: string, reason: string, remedy: string): BelayError {
  return new BelayError('RotationRefused', reason, { object, remedy });
}
