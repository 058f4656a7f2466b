// Finds out which kubelets have a client certificate of the new authority.
import type { X509Certificate } from 'node:crypto';
import { textAt, type KubeObject } from '@belay/core';
import type { ClusterSession } from '../cluster/session.ts';
import type { Journal } from '../phases/journal.ts';
import type { AuthorityChange } from '../phases/phase.ts';
import { hasAuthority } from '../x509/certificate.ts';
import { fromBase64, leafIssuedBy, tryParseCertificates } from '../x509/pem.ts';

/** The nodes known to have one. Undefined if the old authority issued no kubelet's certificate. */
export async function findRenewedNodes(
  session: ClusterSession,
  { entry, old, next }: AuthorityChange,
  journal: Journal,
): Promise<string[] | undefined> {
  if (!entry.signers?.length && !journal.admin) {
    const fieldSelector = 'metadata.name=extension-apiserver-authentication';
    const [published] = await session.listIfAllowed('ConfigMap', 'kube-system', { fieldSelector });
    if (!hasAuthority(tryParseCertificates(textAt(published, 'data', 'client-ca-file')), old))
      return undefined;
  }
  return renewedNodes(await session.listIfAllowed('CertificateSigningRequest'), next, journal);
}

/** Those that `authority` has issued a client certificate to, by a CertificateSigningRequest or by the plan. */
export function renewedNodes(
  requests: readonly KubeObject[],
  authority: X509Certificate,
  journal: Journal,
): string[] {
  const requested = requests
    .filter(({ spec }) => textAt(spec, 'signerName') !== 'kubernetes.io/kubelet-serving')
    .map(({ status }) => fromBase64(textAt(status, 'certificate')));
  const names = [...requested, ...journal.leaves.map(({ certificate }) => certificate)].flatMap(
    (pem) => /^CN=system:node:(.+)$/m.exec(leafIssuedBy(pem, authority)?.subject ?? '')?.[1] ?? [],
  );
  return [...new Set([...journal.nodes, ...names])];
}
