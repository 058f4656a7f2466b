import { parseYaml } from '@belay/core';
import { expect, test } from 'vitest';
import { ReleaseRecord } from '../records/revision.ts';
import { holdsGeneratedValue, isReferredTo } from './in-use.ts';

test.for([
  ['Secret', 'volumes: [{secret: {secretName: web}}]', true],
  ['Secret', 'env: [{valueFrom: {secretKeyRef: {name: web}}}]', true],
  ['Secret', 'imagePullSecrets: [{name: web}]', true],
  ['ServiceAccount', 'serviceAccountName: web', true],
  ['Role', 'roleRef: {kind: Role, name: web}', true],
  ['Secret', 'volumes: [{name: web, configMap: {name: web}}]', false],
  ['RoleBinding', 'metadata: {name: web, labels: {app: web}}', false],
] as const)('%s web is referred to by %s: %s', ([kind, other, referred]) => {
  expect(isReferredTo({ kind, metadata: { name: 'web' } }, [Object(parseYaml(other)[0]?.value)])).toBe(
    referred,
  );
});

test.for([
  ['q8ZkT0aPmx', true],
  ['db://app:q8ZkT0aPmx@db', true],
  ['GivenPassw0rd', false],
  ['db://app:GivenPassw0rd@db', false],
  ['InTemplate1', false],
  ['route: receiver alertmanager', false],
] as const)('a Secret with %s holds a generated value: %s', ([text, generated]) => {
  const body = {
    config: { password: 'GivenPassw0rd' },
    chart: { templates: [{ data: btoa('key: InTemplate1') }] },
  };
  expect(
    holdsGeneratedValue(
      { apiVersion: 'v1', kind: 'Secret', data: { key: btoa(text) } },
      new ReleaseRecord(body),
    ),
  ).toBe(generated);
});
