import { expect, test } from 'vitest';
import { objectsIn } from '../manifests/manifest.ts';
import { migrate } from '../live/api-migration.ts';

const template = { metadata: { labels: { a: 'b' } } };
const selector = { matchLabels: { a: 'b' } };
const keeps = { 'x-kubernetes-preserve-unknown-fields': true };
const version = { name: 'v1', served: true, storage: true };
const flowControl = 'flowcontrol.apiserver.k8s.io';

// A real server checks the other kinds, in the system test of `--kube-version`.
test.for<[string, string, object, object]>([
  [
    'DaemonSet in extensions/v1beta1',
    'apps/v1',
    { template, templateGeneration: 1, selector: null },
    { template, selector, updateStrategy: { type: 'OnDelete' } },
  ],
  ['StatefulSet in apps/v1beta2', 'apps/v1', { template, selector }, { template, selector }],
  ['Deployment in apps/v1beta1', 'apps/v1', { template }, { template, selector, revisionHistoryLimit: 2 }],
  ['PodDisruptionBudget in policy/v1beta1', 'policy/v1', { selector }, { selector }],
  [
    `PriorityLevelConfiguration in ${flowControl}/v1beta1`,
    `${flowControl}/v1`,
    { limited: { assuredConcurrencyShares: 5 } },
    { limited: { nominalConcurrencyShares: 5 } },
  ],
  [
    `PriorityLevelConfiguration in ${flowControl}/v1beta1`,
    `${flowControl}/v1beta2`,
    { limited: { assuredConcurrencyShares: 5 } },
    { limited: { assuredConcurrencyShares: 5 } },
  ],
  [
    'CustomResourceDefinition in apiextensions.k8s.io/v1beta1',
    'apiextensions.k8s.io/v1',
    { version: 'v1', subresources: { status: {} } },
    {
      scope: 'Namespaced',
      versions: [
        {
          ...version,
          subresources: { status: {} },
          schema: { openAPIV3Schema: { type: 'object', ...keeps } },
        },
      ],
    },
  ],
  ['Ingress in example.com/v1beta1', 'example.com/v1', { backend: { a: 1 } }, { backend: { a: 1 } }],
])('%s becomes %s', ([api, to, spec, expected]) => {
  const [kind, apiVersion] = api.split(' in ');
  const migrated = migrate(JSON.stringify({ apiVersion, kind, spec }), new Map([[api, to]]));
  expect(objectsIn(migrated)).toEqual([{ apiVersion: to, kind, spec: expected }]);
});
