import { parseYaml, type JsonObject } from '@belay/core';
import { expect, test } from 'vitest';
import { withoutStaleFields } from './stale-fields.ts';

const object = (text: string): JsonObject => Object(parseYaml(`{${text}}`)[0]?.value);
const env = `'f:env': {'k:{"name":"A"}': {}, 'k:{"name":"B"}': {}}`;
const ports = `'f:ports': {'k:{"port":53,"protocol":"TCP"}': {}, 'k:{"port":53,"protocol":"UDP"}': {}}`;

interface Case {
  failed: string;
  wanted: string[];
  /** Default: as the failed revision has it. */
  live?: string;
  /** Helm's `managedFields`, and those of another writer. */
  helm?: string;
  other?: string;
  restore?: boolean;
  result: string;
}

test.for<[string, Case]>([
  ['a key goes', { failed: 'data: {a: x, b: z}', wanted: ['data: {a: x}'], result: 'data: {a: x}' }],
  [
    'a key that someone has changed stays',
    { failed: 'data: {b: z}', wanted: [''], live: 'data: {b: own}', result: 'data: {b: own}' },
  ],
  [
    'a field that another writer owns stays',
    { failed: 'replicas: 3', wanted: [''], other: `'f:replicas': {}`, result: 'replicas: 3' },
  ],
  [
    'a field of the deployed revision is left to Helm',
    { failed: 'a: 1, b: 2', wanted: ['', 'a: 1'], result: 'a: 1' },
  ],
  [
    'a field that was never applied is no reason to drop a default',
    { failed: 'policy: Parallel', wanted: [''], live: 'policy: Ordered', result: 'policy: Ordered' },
  ],
  [
    'a structure goes with its defaults',
    { failed: 'probe: {path: /}', wanted: [''], live: 'probe: {path: /, period: 10}', result: '' },
  ],
  [
    'a quantity goes however it is spelt',
    {
      failed: 'limits: {cpu: 0.5, memory: 1024Mi}',
      wanted: [''],
      live: 'limits: {cpu: 500m, memory: 1Gi}',
      result: '',
    },
  ],
  [
    'an item of a merged list goes',
    {
      failed: 'env: [{name: A}, {name: B}]',
      wanted: ['env: [{name: A}]'],
      live: 'env: [{name: A}, {name: B}, {name: C}]',
      helm: env,
      result: 'env: [{name: A}, {name: C}]',
    },
  ],
  [
    'a field of an item goes',
    {
      failed: 'env: [{name: A, value: x}]',
      wanted: ['env: [{name: A}]'],
      helm: env,
      result: 'env: [{name: A}]',
    },
  ],
  [
    'a port is told from its twin',
    {
      failed: 'ports: [{port: 53}, {port: 53, protocol: UDP}]',
      wanted: ['ports: [{port: 53}]'],
      live: 'ports: [{port: 53, protocol: TCP}, {port: 53, protocol: UDP}]',
      helm: ports,
      result: 'ports: [{port: 53, protocol: TCP}]',
    },
  ],
  [
    'no new value is set before Helm runs',
    { failed: 'image: bad', wanted: ['image: good'], result: 'image: bad' },
  ],
  [
    'a changed value comes back afterwards',
    {
      failed: 'image: bad, list: [a, b]',
      wanted: ['image: good, list: [a]'],
      restore: true,
      result: 'image: good, list: [a]',
    },
  ],
  [
    'a list comes back although the server has added defaults',
    {
      failed: 'to: [{name: bad}]',
      wanted: ['to: [{name: good}]'],
      live: 'to: [{name: bad, weight: 1}]',
      restore: true,
      result: 'to: [{name: good}]',
    },
  ],
  [
    'a dropped field comes back afterwards',
    { failed: '', wanted: ['tls: {mode: strict}, empty: []'], restore: true, result: 'tls: {mode: strict}' },
  ],
  [
    "a Secret's key goes, in whichever form it was given",
    {
      failed: 'apiVersion: v1, kind: Secret, stringData: {a: x, b: z}',
      wanted: ['apiVersion: v1, kind: Secret, data: {a: eA==}'],
      live: 'data: {a: eA==, b: eg==}',
      result: 'data: {a: eA==}',
    },
  ],
])('%s', ([, { failed, wanted, live = failed, helm = '', other = '', restore = false, result }]) => {
  const managedFields = [
    { manager: 'helm', fieldsV1: object(helm) },
    { manager: 'kubectl-scale', fieldsV1: object(other) },
  ];
  const versions = { failed: object(failed), wanted: wanted.map(object), restore };
  expect(withoutStaleFields({ ...object(live), metadata: { managedFields } }, versions)).toEqual({
    ...object(result),
    metadata: { managedFields },
  });
});

test("Helm's own marks stay, and so do the annotations of others", () => {
  const marks = 'app.kubernetes.io/managed-by: Helm';
  const failed = object(
    `metadata: {namespace: shop, labels: {${marks}, bad: x}, annotations: {helm.sh/resource-policy: keep, bad: x}}`,
  );
  const live = object(
    `metadata: {namespace: shop, labels: {${marks}, bad: x}, annotations: {helm.sh/resource-policy: keep, bad: x, theirs: x}}`,
  );
  expect(withoutStaleFields(live, { failed, wanted: [{}], restore: true })).toEqual(
    object(
      `metadata: {namespace: shop, labels: {${marks}}, annotations: {helm.sh/resource-policy: keep, theirs: x}}`,
    ),
  );
});
