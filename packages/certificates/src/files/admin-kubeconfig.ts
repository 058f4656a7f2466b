// The admin's kubeconfig. Only its own entries change: a file that one names may serve other programs too.
import type { X509Certificate } from 'node:crypto';
import { BelayError, listAt, textAt } from '@belay/core';
import type { Access, Entry } from '@belay/kube';
import type { PemPair } from '../rotation/journal.ts';
import { certificatesIn } from '../x509/pem.ts';
import { checkWritable, readSource, replaceFile } from './atomic-file.ts';
import { embedding, fieldOf } from './kubeconfig-fields.ts';
import { valuesIn, withTexts } from './yaml-edit.ts';

export function trustedByAdmin({ endpoint }: Access): X509Certificate[] {
  return certificatesIn(endpoint.ca ?? '', "the kubeconfig's authority");
}

/** Undefined also when a plugin supplies it, and so renews it. */
export async function clientOfAdmin(access: Access): Promise<PemPair | undefined> {
  if (access.origin?.client === undefined) return undefined;
  const { cert, key } = await access.obtainCredential();
  return cert && key ? { certificate: cert, key } : undefined;
}

export function withClient(access: Access, { certificate, key }: PemPair): Access {
  return {
    ...access,
    obtainCredential: async (closed) => ({
      ...(await access.obtainCredential(closed)),
      cert: certificate,
      key,
    }),
  };
}

/** Throws unless these entries could be rewritten. */
export async function checkEditable(
  { origin }: Access,
  { authority, client }: Record<'authority' | 'client', boolean>,
): Promise<void> {
  if (authority && origin?.authority) await rewritten(origin.authority, 'cluster', authorityFields('sample'));
  if (client && origin?.client)
    await rewritten(origin.client, 'user', clientFields({ certificate: 'sample', key: 'sample' }));
}

export async function writeAuthority(entry: Entry, bundle: string, rotation: string): Promise<void> {
  await write(entry, await rewritten(entry, 'cluster', authorityFields(bundle)), rotation);
}

export async function writeClient(entry: Entry, pair: PemPair, rotation: string): Promise<void> {
  await write(entry, await rewritten(entry, 'user', clientFields(pair)), rotation);
}

function authorityFields(bundle: string): Record<string, string> {
  return { 'certificate-authority': bundle };
}

function clientFields({ certificate, key }: PemPair): Record<string, string> {
  return { 'client-certificate': certificate, 'client-key': key };
}

async function rewritten(entry: Entry, role: Role, fields: Record<string, string>): Promise<string> {
  await checkWritable(entry.file);
  return withEmbedded(await readSource(entry.file), { ...entry, role }, fields);
}

function write({ file }: Entry, text: string, rotation: string): Promise<void> {
  return replaceKubeconfig(file, text, `${file}.belay-${rotation}.bak`);
}

/** It keeps its mode, unless it gains a key that was in a file of its own. */
export async function replaceKubeconfig(path: string, text: string, backup: string): Promise<void> {
  const keysIn = (source: string): number =>
    listAt(valuesIn(source, path)[0], 'users').filter((entry) => textAt(entry, 'user', 'client-key-data'))
      .length;
  const old = await readSource(path);
  const secret = keysIn(text) > keysIn(old);
  if (text !== old) await replaceFile(path, text, { secret, backup });
}

type Role = 'cluster' | 'user';

/** The kubeconfig with these PEM texts in one entry. Everything else in it stays as it is. */
export function withEmbedded(
  text: string,
  { file, name, role }: Entry & { role: Role },
  fields: Record<string, string>,
): string {
  const [root] = valuesIn(text, file);
  const index = listAt(root, `${role}s`).findIndex((entry) => textAt(entry, 'name') === name);
  if (index === -1) {
    throw new BelayError('InvalidKubeconfig', `cannot find the ${role} '${name}' to edit it`, {
      object: file,
      remedy: 'Write it out in full: kubectl config view --raw',
    });
  }
  const edits = Object.entries(fields).flatMap(([field, pem]) =>
    embedding(fieldOf(root, [`${role}s`, index, role], field), pem),
  );
  return withTexts(text, edits, file);
}
