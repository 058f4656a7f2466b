import { readFile } from 'node:fs/promises';
import { createServer } from 'node:https';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { parseJson, textAt, type JsonObject } from '@belay/core';
import type { KubeClient } from '@belay/kube';
import { outputOf, startCommand } from './command.ts';
import { listenOnLoopback } from './loopback.ts';

const rules = {
  'status writes': { apiGroups: ['argoproj.io'], resources: ['workflows'], operations: ['UPDATE'] },
  'new pods': { apiGroups: [''], resources: ['pods'], operations: ['CREATE'] },
  'changed ingresses': { apiGroups: ['networking.k8s.io'], resources: ['ingresses'], operations: ['UPDATE'] },
};

export interface WebhookFault {
  readonly does: 'refuse' | 'hang';
  readonly on: keyof typeof rules;
  readonly namespace: string;
}

export interface Webhook extends Disposable {
  readonly port: number;
  /** The fault lasts until the result is disposed of. */
  install(client: KubeClient, fault: WebhookFault): Promise<AsyncDisposable>;
}

/** An admission webhook on loopback that admits nothing. The API server reaches its port at the address `host`. */
export async function startWebhook(folder: string, host = '127.0.0.1'): Promise<Webhook> {
  const request = `req -x509 -newkey rsa:2048 -nodes -subj /CN=webhook -addext subjectAltName=IP:${host}`;
  const files = ['-keyout', 'webhook.key', '-out', 'webhook.crt'];
  await outputOf(startCommand(['openssl', ...request.split(' '), ...files], { cwd: folder }));
  const [key, cert] = [
    await readFile(join(folder, 'webhook.key')),
    await readFile(join(folder, 'webhook.crt')),
  ];
  const server = createServer({ key, cert }, (incoming, response) => {
    if (!incoming.url?.startsWith('/refuse')) return;
    text(incoming)
      .then((review) => response.setHeader('content-type', 'application/json').end(refusalOf(review)))
      .catch(() => response.destroy());
  });
  const port = await listenOnLoopback(server);
  return {
    port,
    async install(client, fault) {
      const resource = await client.discovery.resolveType('validatingwebhookconfigurations');
      const target = { resource, name: `${fault.namespace}-${fault.does}` };
      const clientConfig = {
        url: `https://${host}:${port}/${fault.does}`,
        caBundle: cert.toString('base64'),
      };
      await client.create(target, {
        metadata: { name: target.name },
        webhooks: [webhookFor(fault, clientConfig)],
      });
      return {
        async [Symbol.asyncDispose]() {
          await client.delete(target);
        },
      };
    },
    [Symbol.dispose]: () => server.close().closeAllConnections(),
  };
}

function webhookFor({ on, namespace }: WebhookFault, clientConfig: JsonObject): JsonObject {
  return {
    name: 'fault.example.com',
    admissionReviewVersions: ['v1'],
    sideEffects: 'None',
    clientConfig,
    namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': namespace } },
    rules: [{ ...rules[on], apiVersions: ['*'] }],
  };
}

function refusalOf(review: string): string {
  const uid = textAt(parseJson(review), 'request', 'uid');
  const response = { uid, allowed: false, status: { code: 403, message: 'not now' } };
  return JSON.stringify({ apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', response });
}
