import { expect, test } from 'vitest';
import { managerOf, providerOf } from './managers.ts';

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
