import type { X509Certificate } from 'node:crypto';
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { readTextFile } from '@belay/core';
import { invalidCertificate } from '../errors.ts';
import type { AuthorityEntry } from '../schema/schema.ts';
import { isAuthority, isIssuedBy } from './certificate.ts';
import type { CertifiedKey } from './issue.ts';
import { parseChain, parseKey, tryParseCertificates } from './pem.ts';

/** If the authority's file has several certificates, this is the one that matches its key. */
export async function readAuthority(
  { name, certFile, keyFile }: AuthorityEntry,
  folder: string,
): Promise<CertifiedKey> {
  const chain = parseChain(await readTextFile(resolve(folder, certFile)), certFile);
  const privateKey = parseKey(await readTextFile(resolve(folder, keyFile)), keyFile);
  const certificate = chain.find((found) => found.checkPrivateKey(privateKey.key));
  const object = `authority ${name}`;
  if (certificate === undefined) {
    const reason = `the key in ${keyFile} does not match the certificate in ${certFile}`;
    throw invalidCertificate(object, reason, 'Give its own key.');
  }
  if (!isAuthority(certificate))
    throw invalidCertificate(object, `${certFile} is not an authority's certificate`, 'Check the path.');
  return { certificate, privateKey };
}

/** An external authority has none on this machine. */
export function hasKeyFile({ keyFile }: AuthorityEntry, folder: string): boolean {
  return existsSync(resolve(folder, keyFile));
}

export async function findIssuer(
  leaf: X509Certificate,
  authorities: readonly AuthorityEntry[],
  folder: string,
): Promise<AuthorityEntry | undefined> {
  for (const entry of authorities) {
    const path = resolve(folder, entry.certFile);
    const versions = existsSync(path) ? tryParseCertificates(await readTextFile(path)) : [];
    if (versions.some((version) => isIssuedBy(leaf, version))) return entry;
  }
  return undefined;
}
