import type { X509Certificate } from 'node:crypto';
import { BelayError, listAt, numberAt, textAt } from '@belay/core';
import { hasStatus } from '@belay/kube';
import type { Site } from '../cluster/session.ts';
import { look, lookAtApiServer, type Sighting } from '../cluster/tls-probe.ts';
import { callers, dataObjects, tlsSecrets, type Store } from '../inventory/cluster-pems.ts';
import { managerOf, providerOf } from '../inventory/managers.ts';
import { isSame, isSameIdentity } from '../x509/certificate.ts';
import { soundIn } from '../x509/pem.ts';
import { dataSpecimens } from './data-targets.ts';
import { byServed, type Finding, type Specimen } from './report.ts';
import { webhookSpecimens } from './webhook-targets.ts';

export async function kubeconfigSpecimens({ cluster: { access } }: Site): Promise<Specimen[]> {
  const { ca } = access.endpoint;
  const { cert, key } = await access.obtainCredential();
  const managedBy = providerOf(access.endpoint.server);
  // One from a plugin may be meant to last only minutes.
  const isStored = cert !== undefined && access.origin?.client !== undefined;
  return [
    ...(ca === undefined ? [] : [{ name: 'kubeconfig authority', managedBy, pem: () => ca, isBundle: true }]),
    ...(isStored ? [{ name: 'kubeconfig client', managedBy, pem: () => cert, key: () => key }] : []),
  ];
}

/** With a `namespace`, only the Secrets, ConfigMaps and Services of that one. */
export async function clusterSpecimens(site: Site, namespace: string | undefined): Promise<Specimen[]> {
  const { client, access } = site.cluster;
  const own = await kubeconfigSpecimens(site);
  const apiServer = await lookAtApiServer(site);
  const served = (managedBy: string | undefined): Specimen[] =>
    apiServer?.certificate
      ? [{ name: `API server ${apiServer.where}`, managedBy, pem: () => String(apiServer.certificate) }]
      : [];
  let version: string | undefined;
  try {
    version = textAt(await site.ask((calls) => client.request({ ...calls, path: '/version' })), 'gitVersion');
  } catch (thrown) {
    const { code, reason } = BelayError.from(thrown);
    if (code !== 'UntrustedServer' && !hasStatus(thrown, 401)) throw thrown;
    // This is what an expired certificate looks like, and the table is how to find it.
    const judge = (): Finding[] => [
      { code: 'untrusted', message: `the cluster's other certificates cannot be read: ${reason}` },
    ];
    if (apiServer?.certificate === undefined) throw thrown;
    return [...own, ...served(undefined).map((specimen) => ({ ...specimen, judge }))];
  }

  const secrets = await tlsSecrets(site, namespace);
  const [data, called] = await Promise.all([dataObjects(site, namespace), callers(site)]);
  const bundles = called.filter(({ pem }) => pem !== '');
  const nearby = called.filter(({ service }) => namespace === undefined || service?.namespace === namespace);
  const specimens: Specimen[] = [];
  for (const store of secrets) {
    const [leaf] = soundIn(store.pem);
    const sightings = leaf
      ? [...(apiServer ? [apiServer] : []), ...(await lookBehind(site, store, leaf))]
      : [];
    // An older Secret beside the one in use is only left over.
    const stale = sightings.filter(
      ({ certificate }) =>
        leaf && certificate && isSameIdentity(certificate, leaf) && !isNewer(certificate, leaf),
    );
    specimens.push({
      ...specimenOf(store),
      key: () => store.key,
      judge: (certificate) => byServed(certificate, stale),
    });
  }
  const source = secrets.find((store) =>
    soundIn(store.pem).some((held) => apiServer?.certificate && isSame(held, apiServer.certificate)),
  );
  const isKubeadm =
    (await site.listIfAllowed('ConfigMap', 'kube-system', { fieldSelector: 'metadata.name=kubeadm-config' }))
      .length > 0;
  const manager =
    providerOf(access.endpoint.server, version) ??
    (source && managerOf(source.object)?.name) ??
    (isKubeadm ? 'kubeadm' : undefined);
  return [
    ...own,
    ...served(manager),
    ...specimens,
    ...dataSpecimens(data),
    ...(await webhookSpecimens(site, nearby, data)),
    ...bundles.map((store) => ({ ...specimenOf(store), isBundle: true })),
  ];
}

function isNewer(a: X509Certificate, b: X509Certificate): boolean {
  return Date.parse(a.validFrom) > Date.parse(b.validFrom) + 3_600_000;
}

function specimenOf({ name, object, pem }: Store): Specimen {
  return { name, managedBy: managerOf(object)?.name, pem: () => pem };
}

/** What the pods of the Services that a certificate names are serving. */
async function lookBehind(site: Site, { object }: Store, leaf: X509Certificate): Promise<Sighting[]> {
  const namespace = textAt(object, 'metadata', 'namespace') ?? '';
  const names = [...(leaf.subjectAltName ?? '').matchAll(/DNS:([a-z\d-]+)\.([a-z\d-]+)\.svc\b/g)];
  const sightings: Sighting[] = [];
  try {
    for (const service of new Set(names.flatMap(([, name = '', home]) => (home === namespace ? name : [])))) {
      const ports = listAt(await site.find('Service', namespace, service), 'spec', 'ports');
      const secure = ports.filter(
        (port) =>
          ports.length === 1 ||
          /443$|https|tls|webhook/.test(`${textAt(port, 'name')} ${numberAt(port, 'port')}`),
      );
      for (const port of secure)
        sightings.push(...(await look(site, { namespace, service, port: String(numberAt(port, 'port')) })));
    }
  } catch (error) {
    if (BelayError.from(error).code !== 'ApiRefused') throw error;
    site.patience.warn(
      `what pods in ${namespace} serve was not looked at, since you may not forward their ports`,
    );
  }
  return sightings;
}
