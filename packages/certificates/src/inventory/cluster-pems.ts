// Lists the objects in which a cluster keeps certificates.
import { listAt, numberAt, objectAt, textAt, type Json, type KubeObject } from '@belay/core';
import { describeObject } from '../cluster/objects.ts';
import type { ClusterSession } from '../cluster/session.ts';
import type { ServiceAddress } from '../schema/notation.ts';
import { fromBase64 } from '../x509/pem.ts';

/** A certificate or a bundle in a live object. */
export interface ClusterPem {
  /** The object, as messages name it. */
  readonly name: string;
  readonly object: KubeObject;
  readonly pem: string;
  /** For a TLS Secret: its private key. */
  readonly key?: string | undefined;
  /** For a caBundle: the server that the API server verifies with it. */
  readonly host?: string | undefined;
  readonly service?: ServiceAddress | undefined;
}

export async function tlsSecrets(session: ClusterSession, namespace?: string): Promise<ClusterPem[]> {
  const secrets = await session.listIfAllowed('Secret', namespace, {
    fieldSelector: 'type=kubernetes.io/tls',
  });
  return secrets.map((object) => ({
    ...pemIn(object, fromBase64(textAt(object, 'data', 'tls.crt'))),
    key: fromBase64(textAt(object, 'data', 'tls.key')),
  }));
}

/** Every Secret and ConfigMap, except Helm's records and the pods' copies of the cluster's authority. */
export async function secretsAndConfigMaps(
  session: ClusterSession,
  namespace?: string,
): Promise<KubeObject[]> {
  const types = 'type!=helm.sh/release.v1,type!=kubernetes.io/service-account-token';
  const lists = await Promise.all([
    session.listIfAllowed('Secret', namespace, { fieldSelector: types }),
    session.listIfAllowed('ConfigMap', namespace, {
      labelSelector: 'owner!=helm',
      fieldSelector: 'metadata.name!=kube-root-ca.crt',
    }),
  ]);
  return lists.flat();
}

/** The client configurations of webhooks, APIServices and CRD conversions. `pem` is empty without a caBundle. */
export async function webhookClients(session: ClusterSession): Promise<ClusterPem[]> {
  const kinds = [
    'MutatingWebhookConfiguration',
    'ValidatingWebhookConfiguration',
    'APIService',
    'CustomResourceDefinition',
  ];
  const objects = (await Promise.all(kinds.map((kind) => session.listIfAllowed(kind)))).flat();
  return objects.flatMap((object) => {
    const clients = [
      ...listAt(object, 'webhooks').map((webhook) => objectAt(webhook, 'clientConfig')),
      objectAt(object.spec, 'conversion', 'webhook', 'clientConfig') ?? objectAt(object.spec),
    ];
    return clients.flatMap((client) => {
      const pem = fromBase64(textAt(client, 'caBundle'));
      const service = client?.insecureSkipTLSVerify === true ? undefined : serviceOf(client);
      return pem === '' && !service ? [] : { ...pemIn(object, pem), service, host: hostOf(client) };
    });
  });
}

export async function caBundles(session: ClusterSession): Promise<ClusterPem[]> {
  return (await webhookClients(session)).filter(({ pem }) => pem !== '');
}

/** The bundles that the controller manager publishes for pods: `kube-root-ca.crt`, and legacy token Secrets. */
export async function rootBundles(session: ClusterSession): Promise<ClusterPem[]> {
  const [maps, tokens] = await Promise.all([
    session.listIfAllowed('ConfigMap', undefined, { fieldSelector: 'metadata.name=kube-root-ca.crt' }),
    session.listIfAllowed('Secret', undefined, { fieldSelector: 'type=kubernetes.io/service-account-token' }),
  ]);
  return [
    ...maps.map((object) => pemIn(object, textAt(object, 'data', 'ca.crt') ?? '')),
    ...tokens.map((object) => pemIn(object, fromBase64(textAt(object, 'data', 'ca.crt')))),
  ];
}

function pemIn(object: KubeObject, pem: string): ClusterPem {
  return { name: describeObject(object), object, pem };
}

function serviceOf(client: Json | undefined): ServiceAddress | undefined {
  const [namespace, service] = ['namespace', 'name'].map((field) => textAt(client, 'service', field));
  const port = String(numberAt(client, 'service', 'port') ?? 443);
  return namespace && service ? { namespace, service, port } : undefined;
}

function hostOf(client: Json | undefined): string | undefined {
  const [url = '', address] = [textAt(client, 'url'), serviceOf(client)];
  if (address) return `${address.service}.${address.namespace}.svc`;
  return URL.canParse(url) ? new URL(url).hostname.replace(/^\[|\]$/g, '') : undefined;
}
