import { parseYaml } from '@belay/core';
import { expect, test } from 'vitest';
import { asStored } from '../manifests/resemblance.ts';
import { declaredFields, repairBeyondHelm, withoutAddedRules } from './drift.ts';
import { liveObject } from './objects.fixture.ts';

const yaml = (text: string) => Object(parseYaml(text)[0]?.value);

test.for([
  [
    'an empty caBundle',
    'webhooks: [{caBundle: "", a: 1}, {caBundle: Cg==}, {caBundle: null}]',
    'webhooks: [{a: 1}, {}, {}]',
  ],
  ['no caBundle that is set', 'webhooks: [{caBundle: QQ==}]', 'webhooks: [{caBundle: QQ==}]'],
  [
    'no schema of a field called caBundle',
    'properties: {caBundle: {type: string}}',
    'properties: {caBundle: {type: string}}',
  ],
  ['the rules of an aggregated role', '{aggregationRule: {}, rules: []}', 'aggregationRule: {}'],
  ['no rules of another role', 'rules: []', 'rules: []'],
  ['the status', 'status: {replicas: 0}', '{}'],
])('a comparison leaves out %s', ([, declared = '', compared = '']) => {
  expect(declaredFields(yaml(declared))).toEqual({ ...yaml(compared), metadata: { labels: {} } });
});

test("a comparison leaves out Helm's own label", () => {
  const metadata = { name: 'it', labels: { 'app.kubernetes.io/managed-by': 'Tiller', app: 'web' } };
  expect(declaredFields({ metadata }).metadata).toEqual({ name: 'it', labels: { app: 'web' } });
});

test.for([
  ['NetworkPolicy', '{}', '{}'],
  ['NetworkPolicy', '{ingress: [{}]}', '{ingress: [{}]}'],
  ['Other', '{}', '{ingress: [{}], egress: [{}]}'],
])('a %s that declares %s should have only %s', ([kind, declared = '', wanted = '']) => {
  const applied = { spec: { ingress: [{}], egress: [{}] } };
  expect(withoutAddedRules(applied, { kind, spec: yaml(declared) }).spec).toEqual(yaml(wanted));
});

const custom = 'example.com/v1 Widget';

test.for([
  ['a changed value', 'Service', 'csa', '{a: 2}', undefined],
  ['an added key', 'Service', 'ssa', '{a: 1, b: 1}', '{a: 1}'],
  ['an added key, but not the value beside it', 'Service', 'csa', '{a: 2, b: 1}', '{a: 2}'],
  ["a custom resource's value, applied client-side", custom, 'csa', '{a: 2}', '{a: 1}'],
  ["a custom resource's value, applied server-side", custom, 'ssa', '{a: 2}', undefined],
] as const)('what Belay itself repairs of %s', ([, type, method, live, wanted]) => {
  const found = liveObject(type, { body: { spec: yaml(live) } });
  const drift = { identity: '', found, repaired: asStored({ ...found.live, spec: { a: 1 } }), exact: true };
  expect(repairBeyondHelm(drift, method)?.spec).toEqual(wanted && yaml(wanted));
  expect(repairBeyondHelm({ ...drift, exact: false }, method)).toBeUndefined();
});
