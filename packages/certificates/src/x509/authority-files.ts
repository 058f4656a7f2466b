import { resolve } from 'node:path';
import { readTextFile } from '@belay/core';
import type { AuthorityEntry } from '../schema/schema.ts';
import type { CertifiedKey } from './issue.ts';
import { chainIn, invalid, keyIn } from './pem.ts';

/** Of the certificates in its file, the one that belongs to its key. */
export async function readAuthority(
  { name, certFile, keyFile }: AuthorityEntry,
  folder: string,
): Promise<CertifiedKey> {
  const chain = chainIn(await readTextFile(resolve(folder, certFile)), certFile);
  const privateKey = keyIn(await readTextFile(resolve(folder, keyFile)), keyFile);
  const certificate = chain.find((found) => found.checkPrivateKey(privateKey.key));
  const object = `authority ${name}`;
  if (certificate === undefined)
    throw invalid(
      object,
      `the key in ${keyFile} does not match the certificate in ${certFile}`,
      'Give its own key.',
    );
  // A version 1 certificate cannot say that it is one.
  const isVersion1 = certificate.raw[8] !== 0xa0 && certificate.subject === certificate.issuer;
  if (!certificate.ca && !isVersion1)
    throw invalid(object, `${certFile} is not an authority's certificate`, 'Check the path.');
  return { certificate, privateKey };
}
