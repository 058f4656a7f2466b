// Makes a rotation's new keys and certificates, after every refusal that the old ones call for.
import type { X509Certificate } from 'node:crypto';
import { BelayError } from '@belay/core';
import { describePlace, holdersOf, homesOf, isSamePlace, signersOf } from '../inventory/locations.ts';
import type { Holdings } from '../inventory/snapshot.ts';
import type { AuthorityEntry, CertificateEntry } from '../schema/schema.ts';
import { isIssuedBy, isSameAuthority, lifetimeOf, subjectOf } from '../x509/certificate.ts';
import { issueLeaf, newKey, renewAuthority, replaceAuthority, type CertifiedKey } from '../x509/issue.ts';
import { chainIn, invalid, keyIn, spell, spellKey } from '../x509/pem.ts';
import { intendedLifetime, leafPeriod, periodFor } from '../x509/validity.ts';
import type { PemPair } from './journal.ts';

export interface Issuer {
  readonly name: string;
  /** What issued the leaves in use. */
  readonly old: X509Certificate;
  readonly next: CertifiedKey;
}

export interface Circumstances {
  readonly now: number;
  readonly onWarning: (warning: string) => void;
}

export function pairIn({ certificate, key }: PemPair, object: string): CertifiedKey {
  return { certificate: chainIn(certificate, object)[0], privateKey: keyIn(key, object) };
}

export async function nextAuthority(
  entry: AuthorityEntry,
  old: CertifiedKey,
  kind: 'renew' | 'replace',
  now: number,
): Promise<PemPair> {
  const { name, validity } = entry;
  if (!isIssuedBy(old.certificate, old.certificate))
    throw invalid(
      `authority ${name}`,
      'another authority issued it',
      'Have that one reissue it, then rotate the leaves.',
    );
  const shared = signersOf(entry).find((signer) =>
    holdersOf(entry).some((holder) => isSamePlace(holder, signer.certificate)),
  );
  if (kind === 'replace' && shared !== undefined) {
    throw new BelayError(
      'RotationRefused',
      'it is both a signer, which takes one certificate, and a bundle, which needs two',
      {
        object: describePlace(shared.certificate),
        remedy: `Edit the chart so that --cluster-signing-cert-file has a value of its own, or keep the key with --renew-ca ${name}.`,
      },
    );
  }
  const period = periodFor(validity, lifetimeOf(old.certificate), now);
  const next = await (kind === 'renew' ? renewAuthority(old, period) : replaceAuthority(old, period));
  return { certificate: spell([next.certificate]), key: spellKey(next.privateKey) };
}

/** A signer that holds some other authority would be taken over by this one. */
export function checkSigners(entry: AuthorityEntry, { old, next }: Issuer, holdings: Holdings): void {
  for (const { certificate: place, key } of signersOf(entry)) {
    const object = describePlace(place);
    const held = chainIn(holdings.at(place) ?? '', object);
    if (!held.some((found) => isSameAuthority(found, old) || isSameAuthority(found, next.certificate)))
      throw invalid(object, `it does not hold the authority '${entry.name}'`, "Check 'signers' in the plan.");
    if (key === undefined && !isSameAuthority(old, next.certificate))
      throw invalid(object, 'a signer needs the new key too', "Give it a 'keyValue' in the plan.");
  }
}

export async function nextLeaf(
  entry: CertificateEntry,
  issuer: Issuer,
  holdings: Holdings,
  circumstances: Circumstances,
): Promise<PemPair> {
  const homes = homesOf(entry);
  const home = homes.find(({ certificate }) => holdings.at(certificate));
  if (home === undefined && !entry.subject && !entry.names?.length) {
    const places = homes.map(({ certificate }) => describePlace(certificate)).join(' or ');
    throw invalid(
      `certificate ${entry.name}`,
      `there is none in ${places} to renew`,
      "Check the plan, or give 'names' or 'subject' for a first one.",
    );
  }
  const inUse = home && {
    certificate: holdings.at(home.certificate) ?? '',
    key: holdings.at(home.key),
    object: describePlace(home.certificate),
  };
  return succeed(entry, inUse, issuer, circumstances);
}

/** A kubeconfig's next client certificate, if this authority issued the one that it has. */
export async function nextClient(
  { owner, ...old }: Omit<InUse, 'object'> & { readonly owner: string },
  issuer: Issuer,
  circumstances: Circumstances,
): Promise<PemPair | undefined> {
  const object = `the client certificate of ${owner}`;
  if (!isIssuedBy(chainIn(old.certificate, object)[0], issuer.old)) return undefined;
  return succeed({ name: `of ${owner}`, authority: issuer.name }, { ...old, object }, issuer, circumstances);
}

interface InUse {
  readonly certificate: string;
  readonly key: string | undefined;
  readonly object: string;
}

async function succeed(
  entry: CertificateEntry,
  inUse: InUse | undefined,
  issuer: Issuer,
  { now, onWarning }: Circumstances,
): Promise<PemPair> {
  const [like, ...chain] = inUse ? chainIn(inUse.certificate, inUse.object) : [];
  const object = `certificate ${entry.name}`;
  const oldKey = inUse?.key === undefined ? undefined : keyIn(inUse.key, `the key of ${object}`);
  if (like && oldKey && !like.checkPrivateKey(oldKey.key))
    throw invalid(
      object,
      `its key does not match the certificate in ${inUse?.object}`,
      'Put its own key there, or remove the key to go by the certificate alone.',
    );
  if (like && isSameAuthority(like, issuer.old))
    throw invalid(object, `${inUse?.object} holds the authority '${issuer.name}' itself`, 'Check the plan.');
  if (like && !isIssuedBy(like, issuer.old) && !isIssuedBy(like, issuer.next.certificate)) {
    const reason = `it was issued by '${like.issuer.replaceAll('\n', ',')}', not by the authority '${issuer.name}' (${subjectOf(issuer.old)}, with the key in the plan)`;
    throw invalid(
      object,
      reason,
      'Name the right authority: those who trust the old one would reject the new certificate.',
    );
  }
  const lifetime = intendedLifetime(like, issuer.old);
  const { period, warning } = leafPeriod({ ...entry, lifetime }, issuer.next.certificate, now);
  if (warning !== undefined) onWarning(warning);
  const privateKey = await newKey(like?.publicKey, oldKey?.form);
  const leaf = await issueLeaf({ ...entry, like, privateKey, period }, issuer.next);
  const rest = chain.map((link) => (isSameAuthority(link, issuer.old) ? issuer.next.certificate : link));
  return { certificate: spell([leaf, ...rest]), key: spellKey(privateKey) };
}
