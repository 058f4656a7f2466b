// Helm reads the kubeconfig from disk. If that has expired, Helm needs another to render a renewal beforehand.
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { stringifyJson, type JsonObject } from '@belay/core';
import { HelmCluster } from '@belay/helm-recovery';
import type { Access } from '@belay/kube';
import { adminAuthorities } from '../files/admin-kubeconfig.ts';
import type { Journal } from '../phases/journal.ts';
import { expiryOf } from '../x509/certificate.ts';
import { toBase64, tryParseCertificates } from '../x509/pem.ts';

/** Whether the kubeconfig holds an expired certificate that this rotation renews. */
export function isKubeconfigExpired(access: Access, { kind, admin }: Journal): boolean {
  const held = [
    ...(kind === 'renew' ? adminAuthorities(access) : []),
    ...tryParseCertificates(admin?.old.certificate),
  ];
  return kind !== 'replace' && held.some((certificate) => expiryOf(certificate) <= Date.now());
}

/** Runs `work` with a cluster whose Helm connects as Belay does, through a private kubeconfig that is then removed. */
export async function withTemporaryKubeconfig(
  { access, namespace }: HelmCluster,
  work: (cluster: HelmCluster) => Promise<void>,
): Promise<void> {
  const folder = await mkdtemp(join(tmpdir(), 'belay-certs-'));
  try {
    const kubeconfig = join(folder, 'kubeconfig');
    await writeFile(kubeconfig, stringifyJson(await kubeconfigOf(access)), { mode: 0o600 });
    await using cluster = await HelmCluster.open({ kubeconfig, namespace, context: 'preview' });
    await work(cluster);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

async function kubeconfigOf({ endpoint, impersonate, obtainCredential }: Access): Promise<JsonObject> {
  const { authorization, cert, key } = await obtainCredential();
  const data = (pem: string | undefined): string | undefined => pem && toBase64(pem);
  const cluster = {
    server: endpoint.server,
    'certificate-authority-data': endpoint.insecure ? undefined : data(endpoint.ca),
    'insecure-skip-tls-verify': endpoint.insecure,
    'tls-server-name': endpoint.serverName,
    'proxy-url': endpoint.proxy,
  };
  const user = {
    token: /^Bearer (.*)/.exec(authorization ?? '')?.[1],
    'client-certificate-data': data(cert),
    'client-key-data': data(key),
    as: impersonate?.user,
    'as-groups': impersonate?.groups?.slice(),
  };
  const name = 'preview';
  return {
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name, cluster }],
    users: [{ name, user }],
    contexts: [{ name, context: { cluster: name, user: name } }],
  };
}
