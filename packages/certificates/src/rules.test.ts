import { expect, test } from 'vitest';
import { readBy } from './cluster/objects.ts';
import { keyConcealer } from './delivery/hooks.ts';
import { withEmbedded } from './files/admin-kubeconfig.ts';
import { managerOf, providerOf } from './inventory/managers.ts';
import { carries } from './x509/embedded.ts';
import { intendedLifetime } from './x509/validity.ts';

const pem = `-----BEGIN CERTIFICATE-----\n${'QUJD'.repeat(16)}\n${'REVG'.repeat(16)}\n-----END CERTIFICATE-----\n`;

test.for([
  ['as it is', pem, true],
  ['indented, with CRLF', pem.replaceAll('\n', '\r\n    '), true],
  ['in JSON', JSON.stringify({ pem }), true],
  ['in a kubeconfig in a Secret', btoa(`client-certificate-data: ${btoa(pem)}\n`), true],
  ['in JSON, with CRLF', JSON.stringify(pem.replaceAll('\n', '\r\n')), true],
  ['as bare base64', 'QUJD'.repeat(16) + 'REVG'.repeat(16), true],
  ['another', btoa(pem.replace('QUJD', 'REVG')), false],
] as const)('a certificate is found in an object: %s', ([, text, found]) => {
  expect(carries({ data: { item: text } }, pem)).toBe(found);
});

test('every way to read a Secret or a ConfigMap counts', () => {
  const spec = {
    volumes: [
      { secret: { secretName: 'a' } },
      { configMap: { name: 'b' } },
      { projected: { sources: [{ secret: { name: 'c' } }] } },
    ],
    initContainers: [{ envFrom: [{ secretRef: { name: 'd' } }] }],
    containers: [{ env: [{ value: 'x' }, { valueFrom: { configMapKeyRef: { name: 'e' } } }] }],
  };
  expect([...readBy({ metadata: { namespace: 'n' }, spec: { template: { spec } } })]).toEqual([
    'Secret n/a',
    'Secret n/c',
    'Secret n/d',
    'ConfigMap n/b',
    'ConfigMap n/e',
  ]);
});

test.for([
  [
    { annotations: { 'cert-manager.io/inject-ca-from': 'a/b', 'meta.helm.sh/release-name': 'r' } },
    'cert-manager',
    true,
  ],
  [{ labels: { 'eks.amazonaws.com/component': 'x' } }, 'Amazon EKS', true],
  [
    { labels: { 'addonmanager.kubernetes.io/mode': 'Reconcile' } },
    "the cloud provider's add-on manager",
    true,
  ],
  [{ ownerReferences: [{ kind: 'Kafka', name: 'k' }] }, 'Kafka k', false],
] as const)('%j is managed by %s', ([metadata, name, renews]) => {
  expect(managerOf(Object({ metadata }))).toEqual({ name, renews });
});

test('a managed control plane is known by its address or version', () => {
  expect([
    providerOf('https://a.hcp.westus.azmk8s.io'),
    providerOf('https://10.0.0.1', 'v1.33.2-gke.100'),
    providerOf('https://10.0.0.1', 'v1.34.3'),
    providerOf('https://after-eks-api.example.com', 'v1.34.3'),
  ]).toEqual(['Azure AKS', 'Google GKE', undefined, undefined]);
});

test.for([
  ['kept', ['2030-01-01', '2030-01-31'], 30],
  ['restored, where the authority cut it', ['2034-12-22', '2035-01-01'], 365],
] as const)("a leaf's lifetime is %s", ([, [validFrom, validTo], days]) => {
  const authority = Object({ validFrom: '2025-01-01', validTo: '2035-01-01' });
  expect(intendedLifetime(Object({ validFrom, validTo }), authority) / 86_400_000).toBe(days);
});

test("a hook's output loses its keys", () => {
  const lines = [
    'copying',
    '-----BEGIN EC PRIVATE KEY-----',
    'MHcCAQEE',
    '-----END EC PRIVATE KEY-----',
    `key: ${btoa(pem)}`,
    'done',
  ];
  expect(lines.map(keyConcealer())).toEqual([
    'copying',
    '(hidden)',
    '(hidden)',
    '(hidden)',
    'key: (hidden)',
    'done',
  ]);
});

test('a kubeconfig keeps its comments, its other entries and its format', () => {
  const edit = (text: string) =>
    withEmbedded(text, { file: 'f', name: 'b', role: 'cluster' }, { 'certificate-authority': 'new' });
  const yaml = (line: string) =>
    `# mine\nclusters:\n  - name: a\n    cluster:\n      certificate-authority: ca.crt\n  - name: b\n    cluster:\n      server: x # here\n      ${line}\n`;
  expect(edit(yaml('certificate-authority: ca.crt'))).toBe(yaml('certificate-authority-data: bmV3'));
  expect(JSON.parse(edit('{"clusters":[{"name":"b","cluster":{"own":1}}]}'))).toEqual({
    clusters: [{ name: 'b', cluster: { own: 1, 'certificate-authority-data': 'bmV3' } }],
  });
});
