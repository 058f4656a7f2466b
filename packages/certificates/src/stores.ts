// The objects in which a cluster keeps certificates.
import { listAt, objectAt, textAt, type Json, type JsonObject } from '@belay/core';
import type { Site } from './site.ts';

export interface Store {
  /** As messages name it. */
  readonly name: string;
  readonly object: JsonObject;
  readonly pem: string;
  /** Of a TLS Secret. */
  readonly key?: string | undefined;
  /** Of a bundle: the server that the API server checks against it. */
  readonly host?: string | undefined;
}

export async function tlsSecrets(site: Site, namespace?: string): Promise<Store[]> {
  const secrets = await site.listIfAllowed('Secret', namespace, { fieldSelector: 'type=kubernetes.io/tls' });
  return secrets.map((object) => ({
    name: nameOf(object),
    object,
    pem: decoded(object, 'data', 'tls.crt'),
    key: decoded(object, 'data', 'tls.key'),
  }));
}

/** Those of webhooks, APIServices and CRD conversions. */
export async function caBundles(site: Site): Promise<Store[]> {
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
      return pem === '' ? [] : { name: nameOf(object), object, pem, host: hostOf(client) };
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
