import { resolve } from 'node:path';
import { readTextFile } from '@belay/core';
import { invalidCertificate } from '../errors.ts';
import type { AuthorityEntry } from '../schema/schema.ts';
import type { CertifiedKey } from './issue.ts';
import { parseChain, parseKey } from './pem.ts';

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
  // A version 1 certificate has no extension that could mark it as an authority.
  const isVersion1 = certificate.raw[8] !== 0xa0 && certificate.subject === certificate.issuer;
  if (!certificate.ca && !isVersion1)
    throw invalidCertificate(object, `${certFile} is not an authority's certificate`, 'Check the path.');
  return { certificate, privateKey };
}
