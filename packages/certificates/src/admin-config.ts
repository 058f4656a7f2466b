// The admin's kubeconfig. Only its own entries change: a file that one names may serve other programs too.
import type { X509Certificate } from 'node:crypto';
import { BelayError, readTextFile } from '@belay/core';
import type { Access, Entry } from '@belay/kube';
import { isMap, isSeq, parseDocument } from 'yaml';
import { replaceFile } from './files.ts';
import type { PemPair } from './journal.ts';
import { certificatesIn } from './pem.ts';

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

export function writeAuthority(entry: Entry, bundle: string, rotation: string): Promise<void> {
  return rewrite(entry, 'cluster', { 'certificate-authority': bundle }, rotation);
}

export function writeClient(entry: Entry, { certificate, key }: PemPair, rotation: string): Promise<void> {
  return rewrite(entry, 'user', { 'client-certificate': certificate, 'client-key': key }, rotation);
}

async function rewrite(
  entry: Entry,
  role: Role,
  fields: Record<string, string>,
  rotation: string,
): Promise<void> {
  const text = withEmbedded(await readTextFile(entry.file), { ...entry, role }, fields);
  await replaceFile(entry.file, text, { secret: true, backup: `${entry.file}.belay-${rotation}.bak` });
}

type Role = 'cluster' | 'user';

/** The kubeconfig with these PEM texts in one entry. Comments, other entries and JSON stay as they are. */
export function withEmbedded(
  text: string,
  { file, name, role }: Entry & { role: Role },
  fields: Record<string, string>,
): string {
  const document = parseDocument(text, { uniqueKeys: false });
  const entries = document.get(`${role}s`);
  const found = isSeq(entries)
    ? entries.items.find((item) => isMap(item) && item.get('name') === name)
    : undefined;
  const settings = isMap(found) ? found.get(role) : undefined;
  if (document.errors.length > 0 || !isMap(settings)) {
    throw new BelayError('InvalidKubeconfig', `cannot edit the ${role} '${name}'`, {
      object: file,
      remedy: 'Write it out in full, without anchors: kubectl config view --raw',
    });
  }
  for (const [field, pem] of Object.entries(fields)) {
    settings.delete(field);
    settings.set(`${field}-data`, Buffer.from(pem).toString('base64'));
  }
  return /^\s*\{/.test(text) ? `${JSON.stringify(document, null, 2)}\n` : document.toString({ lineWidth: 0 });
}
