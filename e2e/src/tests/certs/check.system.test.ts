import { X509Certificate } from 'node:crypto';
import { rootCertificates } from 'node:tls';
import { describe, test, type TestContext } from 'vitest';
import { certWorkspace } from './workspace.fixture.ts';

async function checkWorkspace(context: TestContext) {
  const workspace = await certWorkspace(context);
  await workspace.kubectl(`create namespace ${workspace.namespace}`);
  return {
    ...workspace,
    create: (...items: object[]) =>
      workspace.kubectl('create -f -', JSON.stringify({ apiVersion: 'v1', kind: 'List', items })),
    /** `NAME: CODES` of the rows that match, in the order of their names. */
    async rows(pattern: RegExp) {
      const { certificates } = (
        await workspace.belay(`certs check -n ${workspace.namespace} -o json`)
      ).json();
      return certificates
        .filter(({ name }) => pattern.test(name))
        .map(
          ({ name, findings }) =>
            `${name.replace(new RegExp(`${workspace.namespace}[-/]`, 'g'), '')}: ${findings.map(({ code }) => code)}`,
        )
        .toSorted();
    },
  };
}

const object = (kind: string, name: string, rest: object, apiVersion = 'v1') => ({
  apiVersion,
  kind,
  metadata: { name },
  ...rest,
});
const secret = (name: string, stringData: object) => object('Secret', name, { stringData });
const configMap = (name: string, data: object) => object('ConfigMap', name, { data });

describe.concurrent('belay certs check', () => {
  test('finds certificates in any key of a Secret or ConfigMap, and leaves out public ones and copies', async (context) => {
    const { expect } = context;
    const workspace = await checkWorkspace(context);
    const [ca, old] = [await workspace.authority('ca'), await workspace.authority('old', { days: [-9, -1] })];
    const retired = await workspace.authority('retired', { days: [-7300, -1] });
    const [soon, web] = [await workspace.leaf('soon', { days: [-1, 2] }), await workspace.leaf('web')];
    await workspace.create(
      secret('etcd', {
        'client.crt': soon.crt,
        'client.key': soon.key,
        'peer.pem': web.crt,
        'peer-key.pem': soon.key,
      }),
      secret('admin', {
        config: `client-certificate-data: ${btoa(soon.crt)}\n`,
        'cut.crt': web.crt.slice(0, 99),
      }),
      configMap('a', { 'ca.crt': ca.crt, README: 'It starts with -----BEGIN CERTIFICATE-----' }),
      configMap('b', { bundle: ca.crt }),
      configMap('public', { 'all.pem': [...rootCertificates, retired.crt, old.crt].join('\n') }),
      object('ConfigMap', 'der', {
        binaryData: { cer: new X509Certificate(soon.crt).raw.toString('base64') },
      }),
      { ...secret('record', { release: old.crt }), type: 'helm.sh/release.v1' },
    );
    await workspace.kubectl('wait --for=create configmap/kube-root-ca.crt');
    expect(await workspace.rows(/^(Secret|ConfigMap)/)).toEqual([
      'ConfigMap a ca.crt and 1 more: ',
      'ConfigMap der cer: expiring',
      'ConfigMap public all.pem: expired',
      'Secret admin config: expiring',
      'Secret admin cut.crt: unreadable',
      'Secret etcd client.crt: expiring',
      'Secret etcd peer.pem: key-mismatch',
    ]);
  });

  test('finds a webhook or a conversion that does not fit the certificate behind its Service', async (context) => {
    const { expect } = context;
    const workspace = await checkWorkspace(context);
    const { namespace } = workspace;
    const [root, other] = [await workspace.authority('root'), await workspace.authority('other')];
    const ca = await workspace.authority('ca', { by: 'root' });
    const tls = await workspace.leaf('hook', { names: `DNS:hook.${namespace}.svc` });
    const client = await workspace.leaf('client', { usage: 'clientAuth' });
    const labels = { app: 'hook' };
    const clientConfig = (name: string, bundle: string) => ({
      service: { namespace, name },
      caBundle: btoa(bundle),
    });
    const webhook = (name: string, ...config: Parameters<typeof clientConfig>) =>
      object(
        'MutatingWebhookConfiguration',
        `${namespace}-${name}`,
        {
          webhooks: [
            {
              name: 'hook.example.com',
              sideEffects: 'None',
              admissionReviewVersions: ['v1'],
              clientConfig: clientConfig(...config),
            },
          ],
        },
        'admissionregistration.k8s.io/v1',
      );
    const spec = {
      containers: [{ name: 'main', image: 'example.invalid/app' }],
      volumes: [{ name: 'tls', secret: { secretName: 'tls' } }],
    };
    const group = `${namespace}-x.example.com`;
    const callers = [
      webhook('sound', 'hook', root.crt),
      webhook('stranger', 'hook', other.crt),
      webhook('bare', 'hook', ''),
      object(
        'CustomResourceDefinition',
        `things.${group}`,
        {
          spec: {
            group,
            scope: 'Cluster',
            names: { kind: 'Thing', plural: 'things' },
            versions: [
              { name: 'v1', served: true, storage: true, schema: { openAPIV3Schema: { type: 'object' } } },
            ],
            conversion: {
              strategy: 'Webhook',
              webhook: { conversionReviewVersions: ['v1'], clientConfig: clientConfig('renamed', root.crt) },
            },
          },
        },
        'apiextensions.k8s.io/v1',
      ),
    ];
    await workspace.create(
      secret('tls', { cert: tls.crt + ca.crt, key: tls.key, a: client.crt, b: client.key }),
      object(
        'Deployment',
        'hook',
        { spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec } } },
        'apps/v1',
      ),
      ...['hook', 'renamed'].map((name) =>
        object('Service', name, { spec: { selector: labels, ports: [{ port: 443 }] } }),
      ),
      ...callers,
    );
    context.onTestFinished(async () => {
      await workspace.kubectl(
        `delete ${callers.map(({ kind, metadata }) => `${kind}/${metadata.name}`).join(' ')}`,
      );
    });
    expect(await workspace.rows(/ calls /)).toEqual([
      'CustomResourceDefinition things.x.example.com calls Service renamed (Secret tls): name-mismatch',
      'MutatingWebhookConfiguration bare calls Service hook (Secret tls): untrusted',
      'MutatingWebhookConfiguration sound calls Service hook (Secret tls): ',
      'MutatingWebhookConfiguration stranger calls Service hook (Secret tls): untrusted',
    ]);
  });
});
