// Finds the certificates that `belay certs check` reports on when it has no plan.
import type { X509Certificate } from 'node:crypto';
import { BelayError } from '@belay/core';
import { hasStatus } from '@belay/kube';
import { serviceSpec } from '../cluster/objects.ts';
import type { ClusterSession } from '../cluster/session.ts';
import { probe, probeApiServer, type ProbeResult } from '../cluster/tls-probe.ts';
import {
  secretsAndConfigMaps,
  tlsSecrets,
  webhookClients,
  type ClusterPem,
} from '../inventory/cluster-pems.ts';
import { managerOf, providerOf } from '../inventory/managers.ts';
import { hasCertificate } from '../x509/bundle.ts';
import { tryParseCertificates } from '../x509/pem.ts';
import { dataTargets } from './data-targets.ts';
import { outdatedServers, type CertificateFinding, type CheckTarget } from './report.ts';
import { webhookTargets } from './webhook-targets.ts';

/** `hasRows` tells which kubeconfig files are reported on already. */
export async function kubeconfigTargets(
  { cluster: { access } }: ClusterSession,
  hasRows: (file: string | undefined) => boolean = () => false,
): Promise<CheckTarget[]> {
  const { authority, client } = access.origin ?? {};
  const ca = hasRows(authority?.file) ? undefined : access.endpoint.ca;
  const { cert, key } = await access.obtainCredential();
  const managedBy = providerOf(access.endpoint.server);
  // A certificate from a credential plugin may be meant to last only minutes.
  const isStored = cert !== undefined && client !== undefined && !hasRows(client.file);
  return [
    ...(ca === undefined ? [] : [{ name: 'kubeconfig authority', managedBy, pem: () => ca, isBundle: true }]),
    ...(isStored ? [{ name: 'kubeconfig client', managedBy, pem: () => cert, key: () => key }] : []),
  ];
}

/** With a `namespace`, only the Secrets, ConfigMaps and Services in it count. */
export async function clusterTargets(session: ClusterSession, namespace?: string): Promise<CheckTarget[]> {
  const own = await kubeconfigTargets(session);
  const apiServer = await probeApiServer(session);
  const served = apiServer?.certificate;
  const apiServerTargets = (rest: Pick<CheckTarget, 'managedBy' | 'findings'>): CheckTarget[] =>
    served ? [{ name: `API server ${apiServer.where}`, pem: () => String(served), ...rest }] : [];
  let version: string | undefined;
  try {
    version = await session.serverVersion();
  } catch (thrown) {
    const { code, reason } = BelayError.from(thrown);
    if (!served || (code !== 'UntrustedServer' && !hasStatus(thrown, 401))) throw thrown;
    // An expired certificate fails in this way, and the report is how the user finds which one it is.
    const message = `the cluster's other certificates cannot be read: ${reason}`;
    return [
      ...own,
      ...apiServerTargets({ managedBy: undefined, findings: [{ code: 'untrusted', message }] }),
    ];
  }

  const secrets = await tlsSecrets(session, namespace);
  const [data, clients] = await Promise.all([
    secretsAndConfigMaps(session, namespace),
    webhookClients(session),
  ]);
  const secretTargets: CheckTarget[] = [];
  for (const secret of secrets) secretTargets.push(await tlsSecretTarget(session, secret, apiServer));
  const source = secrets.find(({ pem }) => served && hasCertificate(tryParseCertificates(pem), served));
  const fieldSelector = 'metadata.name=kubeadm-config';
  const [kubeadm] = await session.listIfAllowed('ConfigMap', 'kube-system', { fieldSelector });
  const managedBy =
    providerOf(session.cluster.access.endpoint.server, version) ??
    (source && managerOf(source.object)?.name) ??
    (kubeadm && 'kubeadm');
  const inScope = clients.filter(
    ({ service }) => namespace === undefined || service?.namespace === namespace,
  );
  return [
    ...own,
    ...apiServerTargets({ managedBy }),
    ...secretTargets,
    ...dataTargets(data),
    ...(await webhookTargets(session, inScope, data)),
    ...clients.filter(({ pem }) => pem !== '').map((bundle) => ({ ...pemTarget(bundle), isBundle: true })),
  ];
}

function pemTarget({ name, object, pem }: ClusterPem): CheckTarget {
  return { name, managedBy: managerOf(object)?.name, pem: () => pem };
}

async function tlsSecretTarget(
  session: ClusterSession,
  secret: ClusterPem,
  apiServer: ProbeResult | undefined,
): Promise<CheckTarget> {
  const results = [...(apiServer ? [apiServer] : []), ...(await probeNamedServices(session, secret))];
  const inspect = (stored: X509Certificate): CertificateFinding[] => outdatedServers(stored, results);
  return { ...pemTarget(secret), key: () => secret.key, inspect };
}

/** Probes the pods of the Services that a Secret's certificate names, in the Secret's namespace. */
async function probeNamedServices(session: ClusterSession, secret: ClusterPem): Promise<ProbeResult[]> {
  const { namespace = '' } = secret.object.metadata;
  const [leaf] = tryParseCertificates(secret.pem);
  const names = [...(leaf?.subjectAltName ?? '').matchAll(/DNS:([a-z\d-]+)\.([a-z\d-]+)\.svc\b/g)];
  const results: ProbeResult[] = [];
  try {
    for (const service of new Set(names.flatMap(([, name = '', its]) => (its === namespace ? name : [])))) {
      const { ports = [] } = serviceSpec(await session.find('Service', namespace, service));
      for (const { name, port } of ports)
        if (ports.length === 1 || /443$|https|tls|webhook/.test(`${name} ${port}`))
          results.push(...(await probe(session, { namespace, service, port: String(port) })));
    }
  } catch (error) {
    if (BelayError.from(error).code !== 'ApiRefused') throw error;
    session.warn(`what pods in ${namespace} serve was not looked at, since you may not forward their ports`);
  }
  return results;
}
