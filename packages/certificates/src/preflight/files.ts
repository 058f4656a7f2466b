// Refuses, before any change, a file that does not hold what the plan says or that could not be written.
import type { X509Certificate } from 'node:crypto';
import { resolve } from 'node:path';
import { refusal } from '../errors.ts';
import { checkWritable, realPathOf } from '../files/atomic-file.ts';
import { clusterAuthorities } from '../files/kubeconfig-file.ts';
import { bundleLocations, filesAmong, leafLocations } from '../inventory/locations.ts';
import type { PlanScope, PlanSnapshot } from '../inventory/snapshot.ts';
import { journalCertificate, type Journal } from '../phases/journal.ts';
import { kubeconfigAfter } from '../phases/kubeconfig-edit.ts';
import type { AuthorityChange, RotationPhase } from '../phases/phase.ts';
import type { CertificateEntry } from '../schema/schema.ts';
import { isSameAuthority, isSameIdentity, subjectOf } from '../x509/certificate.ts';
import { hasPrivateKey, parseCertificates, parseKey, type PemPair } from '../x509/pem.ts';
import { checkContents, type FileRole } from './file-contents.ts';

export async function checkFiles(
  { plan, folder }: PlanScope,
  phase: RotationPhase,
  journal: Journal,
  snapshot: PlanSnapshot,
): Promise<void> {
  if (phase.change) checkAuthorityFiles(phase.change, snapshot);
  for (const leaf of phase.name === 'issue' ? journal.leaves : []) {
    const entry = plan.certificates.find(({ name }) => name === leaf.name);
    if (entry) checkLeafFiles(entry, leaf, snapshot);
  }
  const byRealPath = new Map<string, { file: string; pem: string }>();
  for (const { location, pem } of phase.deliveries) {
    if (!('file' in location)) continue;
    const path = resolve(folder, location.file);
    await checkWritable(path);
    const first = byRealPath.get(realPathOf(path)) ?? { file: location.file, pem };
    const remedy = 'Write one path for both, or give each a file of its own.';
    if (first.pem !== pem) throw refusal(location.file, `it is the same file as ${first.file}`, remedy);
    byRealPath.set(realPathOf(path), first);
  }
  for (const kubeconfig of phase.kubeconfigs) {
    await checkWritable(resolve(folder, kubeconfig.file));
    // This throws if the YAML cannot be edited in place.
    kubeconfigAfter(phase, kubeconfig, folder);
  }
}

export function checkAuthorityFiles({ entry, old, next }: AuthorityChange, snapshot: PlanSnapshot): void {
  const { name, certFile, keyFile } = entry;
  const check = (file: string, role: FileRole): void =>
    checkContents(snapshot.pemAt({ file }) ?? '', role, file);
  // A renewal leaves the key alone, and edits the certificate's file as a bundle.
  const isRenewal = isSameAuthority(old, next);
  if (certFile === keyFile) check(certFile, 'certificate and key');
  else check(certFile, isRenewal ? 'bundle' : 'certificate');
  if (certFile !== keyFile && !isRenewal) check(keyFile, 'key');

  for (const file of filesAmong(bundleLocations(entry)).filter((found) => found !== certFile)) {
    const kubeconfig = snapshot.kubeconfig(file);
    if (kubeconfig !== undefined) {
      if (clusterAuthorities(kubeconfig, [old, next]).length > 0) continue;
      const remedy = "Take it out of 'trustedBy', or put the authority in it first.";
      throw refusal(file, `no cluster in this kubeconfig trusts the authority '${name}'`, remedy);
    }
    check(file, 'bundle');
    const held = parseCertificates(snapshot.pemAt({ file }) ?? '', file);
    const remedy = 'Check its path in the plan.';
    if (held.length > 0 && held.every(({ ca, subject, issuer }) => !ca && subject !== issuer))
      throw refusal(file, 'it should hold a bundle of authorities, but has only a leaf', remedy);
  }
}

/** The files must hold a version of this certificate and its key. An interrupted run may have written either. */
export function checkLeafFiles(entry: CertificateEntry, next: PemPair, snapshot: PlanSnapshot): void {
  const { name, certFile, keyFile } = entry;
  if (certFile === undefined || keyFile === undefined) return;
  const [certificates = '', keys = ''] = [certFile, keyFile].map((file) => snapshot.pemAt({ file }));
  checkContents(certificates, certFile === keyFile ? 'certificate and key' : 'certificate', certFile);
  if (certFile !== keyFile) checkContents(keys, 'key', keyFile);

  const [held] = parseCertificates(certificates, certFile);
  const inUse = leafLocations(entry).flatMap(({ certificate }) => snapshot.leafAt(certificate, name) ?? []);
  const issued = journalCertificate(next.certificate);
  const remedy = 'Check its path in the plan, or remove the file.';
  const isVersionOf = (known: X509Certificate): boolean =>
    held === undefined || (held.subject ? held.subject === known.subject : isSameIdentity(held, known));
  if (held && ![issued, ...inUse.slice(0, 1)].some(isVersionOf))
    throw refusal(certFile, `it holds '${subjectOf(held)}', which is not the certificate ${name}`, remedy);
  if (!hasPrivateKey(keys) || certificates === next.certificate) return;
  const { key } = parseKey(keys, keyFile);
  if (![issued, ...inUse].some((known) => known.checkPrivateKey(key)))
    throw refusal(keyFile, `it holds a key that is not that of the certificate ${name}`, remedy);
}
