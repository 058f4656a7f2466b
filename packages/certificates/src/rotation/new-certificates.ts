// Issues a rotation's new keys and certificates, after checking those that they replace.
import type { X509Certificate } from 'node:crypto';
import type { BelayError } from '@belay/core';
import { invalidCertificate, refusal } from '../errors.ts';
import {
  bundleLocations,
  describeLocation,
  isSameLocation,
  leafLocations,
  signerLocations,
} from '../inventory/locations.ts';
import type { PlanSnapshot } from '../inventory/snapshot.ts';
import type { AuthorityEntry, CertificateEntry, PkiPlan } from '../schema/schema.ts';
import { hasAuthority, isIssuedBy, isSameAuthority, lifetimeOf, subjectOf } from '../x509/certificate.ts';
import { issueLeaf, newKey, renewAuthority, replaceAuthority, type CertifiedKey } from '../x509/issue.ts';
import { keyToPem, parseChain, parseKey, toPem, type PemPair } from '../x509/pem.ts';
import { intendedLifetime, leafPeriod, periodFor } from '../x509/validity.ts';

export interface Issuer {
  readonly name: string;
  /** The certificate that issued the leaves in use. */
  readonly old: X509Certificate;
  readonly next: CertifiedKey;
}

export interface IssuingOptions {
  readonly now: number;
  readonly onWarning: (warning: string) => void;
}

export interface IssuingContext extends IssuingOptions {
  readonly plan: PkiPlan;
  readonly folder: string;
}

export function parseKeyPair({ certificate, key }: PemPair, object: string): CertifiedKey {
  return { certificate: parseChain(certificate, object)[0], privateKey: parseKey(key, object) };
}

export async function nextAuthority(
  entry: AuthorityEntry,
  old: CertifiedKey,
  kind: 'renew' | 'replace',
  now: number,
): Promise<PemPair> {
  const { name, validity } = entry;
  if (!isIssuedBy(old.certificate, old.certificate)) {
    const remedy = 'Have that one reissue it, then rotate the leaves.';
    throw invalidCertificate(`authority ${name}`, 'another authority issued it', remedy);
  }
  const shared = signerLocations(entry).find((signer) =>
    bundleLocations(entry).some((bundle) => isSameLocation(bundle, signer.certificate)),
  );
  if (kind === 'replace' && shared !== undefined) {
    throw refusal(
      describeLocation(shared.certificate),
      'it is both a signer, which takes one certificate, and a bundle, which needs two',
      `Edit the chart so that --cluster-signing-cert-file has a value of its own, or keep the key with --renew-ca ${name}.`,
    );
  }
  const period = periodFor(validity, lifetimeOf(old.certificate), now);
  const next = await (kind === 'renew' ? renewAuthority(old, period) : replaceAuthority(old, period));
  return { certificate: toPem([next.certificate]), key: keyToPem(next.privateKey) };
}

/** Refuses a signer that holds another authority, since the rotation would overwrite it. */
export function checkSigners(entry: AuthorityEntry, { old, next }: Issuer, snapshot: PlanSnapshot): void {
  for (const { certificate: location, key } of signerLocations(entry)) {
    const object = describeLocation(location);
    const held = parseChain(snapshot.pemAt(location) ?? '', object);
    const remedy = "Check 'signers' in the plan.";
    if (!hasAuthority(held, old, next.certificate))
      throw invalidCertificate(object, `it does not hold the authority '${entry.name}'`, remedy);
    if (key === undefined && !isSameAuthority(old, next.certificate))
      throw invalidCertificate(object, 'a signer needs the new key too', "Give it a 'keyValue' in the plan.");
  }
}

export async function nextLeaf(
  entry: CertificateEntry,
  issuer: Issuer,
  snapshot: PlanSnapshot,
  options: IssuingOptions,
): Promise<PemPair> {
  const pairs = leafLocations(entry);
  const pair = pairs.find(({ certificate }) => snapshot.pemAt(certificate));
  if (pair === undefined && !entry.subject && !entry.names?.length) {
    const where = pairs.map(({ certificate }) => describeLocation(certificate)).join(' or ');
    const remedy = "Check the plan, or give 'names' or 'subject' for a first one.";
    throw invalidCertificate(`certificate ${entry.name}`, `there is none in ${where} to renew`, remedy);
  }
  const inUse = pair && {
    certificate: snapshot.pemAt(pair.certificate) ?? '',
    key: snapshot.pemAt(pair.key),
    object: describeLocation(pair.certificate),
  };
  return reissue(entry, inUse, issuer, options);
}

/** A kubeconfig's next client certificate, if this authority issued the one that it has. */
export async function nextClient(
  { owner, ...old }: Omit<InUse, 'object'> & { readonly owner: string },
  issuer: Issuer,
  options: IssuingOptions,
): Promise<PemPair | undefined> {
  const object = `the client certificate of ${owner}`;
  if (!isIssuedBy(parseChain(old.certificate, object)[0], issuer.old)) return undefined;
  return reissue({ name: `of ${owner}`, authority: issuer.name }, { ...old, object }, issuer, options);
}

interface InUse {
  readonly certificate: string;
  readonly key: string | undefined;
  readonly object: string;
}

async function reissue(
  entry: CertificateEntry,
  inUse: InUse | undefined,
  issuer: Issuer,
  { now, onWarning }: IssuingOptions,
): Promise<PemPair> {
  const [previous, ...chain] = inUse ? parseChain(inUse.certificate, inUse.object) : [];
  const object = `certificate ${entry.name}`;
  const oldKey = inUse?.key === undefined ? undefined : parseKey(inUse.key, `the key of ${object}`);
  const invalid = (reason: string, remedy: string): BelayError => invalidCertificate(object, reason, remedy);
  if (previous && oldKey && !previous.checkPrivateKey(oldKey.key)) {
    const remedy = 'Put its own key there, or remove the key to go by the certificate alone.';
    throw invalid(`its key does not match the certificate in ${inUse?.object}`, remedy);
  }
  if (previous && isSameAuthority(previous, issuer.old))
    throw invalid(`${inUse?.object} holds the authority '${issuer.name}' itself`, 'Check the plan.');
  if (previous && !isIssuedBy(previous, issuer.old) && !isIssuedBy(previous, issuer.next.certificate)) {
    const reason = `it was issued by '${previous.issuer.replaceAll('\n', ',')}', not by the authority '${issuer.name}' (${subjectOf(issuer.old)}, with the key in the plan)`;
    throw invalid(
      reason,
      'Name the right authority: those who trust the old one would reject the new certificate.',
    );
  }
  const lifetime = intendedLifetime(previous, issuer.old);
  const { period, warning } = leafPeriod({ ...entry, lifetime }, issuer.next.certificate, now);
  if (warning !== undefined) onWarning(warning);
  const privateKey = await newKey(previous?.publicKey, oldKey?.form);
  const leaf = await issueLeaf({ ...entry, previous, privateKey, period }, issuer.next);
  const rest = chain.map((link) => (isSameAuthority(link, issuer.old) ? issuer.next.certificate : link));
  return { certificate: toPem([leaf, ...rest]), key: keyToPem(privateKey) };
}
