// The objects in which a cluster keeps certificates.
import { listAt, numberAt, objectAt, textAt, type Json, type JsonObject } from '@belay/core';
import type { Site } from '../cluster/session.ts';
import type { Address } from '../schema/notation.ts';

export interface Store {
  /** As messages name it. */
  readonly name: string;
  readonly object: JsonObject;
  readonly pem: string;
  /** Of a TLS Secret. */
  readonly key?: string | undefined;
  /** Of a bundle: the server that the API server checks against it. */
  readonly host?: string | undefined;
  readonly service?: ServiceAddress | undefined;
}

export type ServiceAddress = Extract<Address, { service: string }>;

export async function tlsSecrets(site: Site, namespace?: string): Promise<Store[]> {
  const secrets = await site.listIfAllowed('Secret', namespace, { fieldSelector: 'type=kubernetes.io/tls' });
  return secrets.map((object) => ({
    name: nameOf(object),
    object,
    pem: decoded(object, 'data', 'tls.crt'),
    key: decoded(object, 'data', 'tls.key'),
  }));
}

/** Every Secret and ConfigMap, but for Helm's records and the copies of the cluster's authority that pods get. */
export async function dataObjects(site: Site, namespace?: string): Promise<JsonObject[]> {
  const types = 'type!=helm.sh/release.v1,type!=kubernetes.io/service-account-token';
  const lists = await Promise.all([
    site.listIfAllowed('Secret', namespace, { fieldSelector: types }),
    site.listIfAllowed('ConfigMap', namespace, {
      labelSelector: 'owner!=helm',
      fieldSelector: 'metadata.name!=kube-root-ca.crt',
    }),
  ]);
  return lists.flat();
}

/** Those of webhooks, APIServices and CRD conversions. */
export async function caBundles(site: Site): Promise<Store[]> {
  return (await callers(site)).filter(({ pem }) => pem !== '');
}

/** All of those that check their server's certificate, also the ones that have no bundle. */
export async function callers(site: Site): Promise<Store[]> {
  const kinds = [
    'MutatingWebhookConfiguration',
    'ValidatingWebhookConfiguration',
    'APIService',
    'CustomResourceDefinition',
  ];
  const objects = (await Promise.all(kinds.map((kind) => site.listIfAllowed(kind)))).flat();
  return objects.flatMap((object) => {
    const clients = [
      ...listAt(object, 'webhooks').map((webhook) => objectAt(webhook, 'clientConfig')),
      objectAt(object, 'spec', 'conversion', 'webhook', 'clientConfig') ?? objectAt(object, 'spec'),
    ];
    return clients.flatMap((client) => {
      const pem = decoded(client, 'caBundle');
      const service = client?.insecureSkipTLSVerify === true ? undefined : serviceOf(client);
      return pem === '' && !service
        ? []
        : { name: nameOf(object), object, pem, service, host: hostOf(client) };
    });
  });
}

/** What the controller manager publishes for pods: `kube-root-ca.crt`, and legacy token Secrets. */
export async function rootBundles(site: Site): Promise<Store[]> {
  const [maps, tokens] = await Promise.all([
    site.listIfAllowed('ConfigMap', undefined, { fieldSelector: 'metadata.name=kube-root-ca.crt' }),
    site.listIfAllowed('Secret', undefined, { fieldSelector: 'type=kubernetes.io/service-account-token' }),
  ]);
  return [
    ...maps.map((object) => ({ name: nameOf(object), object, pem: textAt(object, 'data', 'ca.crt') ?? '' })),
    ...tokens.map((object) => ({ name: nameOf(object), object, pem: decoded(object, 'data', 'ca.crt') })),
  ];
}

function serviceOf(client: Json | undefined): ServiceAddress | undefined {
  const [namespace, service] = ['namespace', 'name'].map((field) => textAt(client, 'service', field));
  const port = String(numberAt(client, 'service', 'port') ?? 443);
  return namespace && service ? { namespace, service, port } : undefined;
}

function hostOf(client: Json | undefined): string | undefined {
  const [url = '', service] = [textAt(client, 'url'), objectAt(client, 'service')];
  if (service) return `${textAt(service, 'name')}.${textAt(service, 'namespace')}.svc`;
  return URL.canParse(url) ? new URL(url).hostname.replace(/^\[|\]$/g, '') : undefined;
}

function nameOf(object: JsonObject): string {
  const path = [textAt(object, 'metadata', 'namespace'), textAt(object, 'metadata', 'name')];
  return `${textAt(object, 'kind')} ${path.filter(Boolean).join('/')}`;
}

function decoded(root: Json | undefined, ...path: readonly string[]): string {
  return Buffer.from(textAt(root, ...path) ?? '', 'base64').toString();
}
