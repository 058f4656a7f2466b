import { expect, test } from 'vitest';
import { referencedConfig } from './objects.ts';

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
  expect([...referencedConfig({ metadata: { namespace: 'n' }, spec: { template: { spec } } })]).toEqual([
    'Secret n/a',
    'Secret n/c',
    'Secret n/d',
    'ConfigMap n/b',
    'ConfigMap n/e',
  ]);
});
