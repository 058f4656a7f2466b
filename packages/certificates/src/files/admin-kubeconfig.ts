// The kubeconfig that Belay itself connects with.
import type { X509Certificate } from 'node:crypto';
import type { Access, Entry } from '@belay/kube';
import { parseCertificates, type PemPair } from '../x509/pem.ts';
import { checkWritable, readEditableText } from './atomic-file.ts';
import { withEmbedded } from './kubeconfig-fields.ts';
import { replaceKubeconfig } from './kubeconfig-file.ts';

export function adminAuthorities({ endpoint }: Access): X509Certificate[] {
  return parseCertificates(endpoint.ca ?? '', "the kubeconfig's authority");
}

/** Undefined also when a credential plugin supplies it, since the plugin renews it. */
export async function adminClientCertificate(access: Access): Promise<PemPair | undefined> {
  if (access.origin?.client === undefined) return undefined;
  const { cert, key } = await access.obtainCredential();
  return cert && key ? { certificate: cert, key } : undefined;
}

export function withClientCertificate(access: Access, { certificate: cert, key }: PemPair): Access {
  return {
    ...access,
    obtainCredential: async (closed) => ({ ...(await access.obtainCredential(closed)), cert, key }),
  };
}

/** The text of the entry's file with a bundle in that cluster, or a key pair in that user. Rejects if it could not be written. */
export async function adminKubeconfigWith(entry: Entry, pem: string | PemPair): Promise<string> {
  await checkWritable(entry.file);
  const text = await readEditableText(entry.file);
  if (typeof pem === 'string')
    return withEmbedded(text, { ...entry, role: 'cluster' }, { 'certificate-authority': pem });
  const fields = { 'client-certificate': pem.certificate, 'client-key': pem.key };
  return withEmbedded(text, { ...entry, role: 'user' }, fields);
}

export async function updateAdminKubeconfig(
  entry: Entry,
  pem: string | PemPair,
  rotationId: string,
): Promise<void> {
  const backup = `${entry.file}.belay-${rotationId}.bak`;
  await replaceKubeconfig(entry.file, await adminKubeconfigWith(entry, pem), backup);
}
