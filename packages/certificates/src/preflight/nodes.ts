import { textAt } from '@belay/core';
import type { Site } from '../cluster/session.ts';
import type { Journal } from '../rotation/journal.ts';
import type { Succession } from '../rotation/phase.ts';
import { isIssuedBy, isSameAuthority } from '../x509/certificate.ts';
import { soundIn } from '../x509/pem.ts';

/** Whether kubelets may hold certificates of the old authority. */
export async function vouchesForClients(
  site: Site,
  { entry, old }: Succession,
  journal: Journal,
): Promise<boolean> {
  if (entry.signers?.length || journal.admin) return true;
  const published = await site.listIfAllowed('ConfigMap', 'kube-system', {
    fieldSelector: 'metadata.name=extension-apiserver-authentication',
  });
  return soundIn(textAt(published[0], 'data', 'client-ca-file')).some((held) => isSameAuthority(held, old));
}

/** The nodes that have been given a client certificate of the new authority, by a request or by the plan. */
export async function renewedNodes(site: Site, { next }: Succession, journal: Journal): Promise<string[]> {
  const requests = await site.listIfAllowed('CertificateSigningRequest');
  const issued = [
    ...requests
      .filter((request) => textAt(request, 'spec', 'signerName') !== 'kubernetes.io/kubelet-serving')
      .map((request) => Buffer.from(textAt(request, 'status', 'certificate') ?? '', 'base64').toString()),
    ...journal.leaves.map(({ certificate }) => certificate),
  ].flatMap((pem) => soundIn(pem).slice(0, 1));
  const names = issued.flatMap(
    (leaf) => (isIssuedBy(leaf, next) && /^CN=system:node:(.+)$/m.exec(leaf.subject)?.[1]) || [],
  );
  return [...new Set([...journal.nodes, ...names])];
}

export async function nodesBesides(site: Site, renewed: readonly string[]): Promise<string[]> {
  const names = (await site.list('Node')).map((node) => textAt(node, 'metadata', 'name') ?? '');
  return names.filter((name) => !renewed.includes(name));
}
