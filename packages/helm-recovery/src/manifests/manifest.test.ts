import { expect, test } from 'vitest';
import { migrate } from '../live/api-migration.ts';
import { apisIn, identityOf, namingLinesOf, objectsIn } from './manifest.ts';

const claim = 'apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata:\n  name: data\n';
const inline = '{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}}';

test.for([
  ['plain', claim],
  ['quoted', claim.replace('v1', '"v1"').replace('PersistentVolumeClaim', "'PersistentVolumeClaim'")],
  ['with comments', claim.replace('Claim\n', 'Claim # data\n')],
  ['with CRLF', claim.replaceAll('\n', '\r\n')],
  ['indented', claim.replace(/^(?=.)/gm, '  ')],
  ['with an anchor', `spec: {volumeName: &name data}\n${claim.replace('name: data', 'name: *name')}`],
  ['in flow style', `${inline}\n`],
  ['in a List', `apiVersion: v1\nkind: List\nitems:\n- ${inline}\n`],
])('a claim is found when it is written %s', ([, document]) => {
  const other =
    'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  text: |\n    ---\n    kind: PersistentVolumeClaim\n';
  const manifest = `---\n# Source: empty.yaml\n---\n# Source: a.yaml\n${other}---\n# Source: b.yaml\n${document}`;
  const claims = objectsIn(manifest, ({ kind }) => kind === 'PersistentVolumeClaim');
  expect(claims.map((object) => identityOf(object, 'shop'))).toEqual(['PersistentVolumeClaim data']);
  expect(apisIn(manifest).map(({ kind }) => kind)).toEqual(['ConfigMap', 'PersistentVolumeClaim']);
});

test.for<[string, string, boolean]>([
  ['other labels', `${claim}  labels:\n    name: other\n`, true],
  ['another name', claim.replace('name: data', 'name: more'), false],
  ['a namespace', `${claim}  namespace: other\n`, false],
  ['a name further down', `${claim.replace('name: data', 'name: more')}spec:\n  name: data\n`, false],
])('a claim with %s has the same naming lines', ([, other, same]) => {
  expect(namingLinesOf(other) === namingLinesOf(claim)).toBe(same);
});

test.for([
  inline,
  claim.replace('name: data', 'name: *alias'),
  claim.replace('name: data', 'name:\n    data'),
  `${claim}items: []\n`,
])('no lines are taken to name %j', (document) => expect(namingLinesOf(document)).toBeUndefined());

test('an object is the same one in any version, and with or without its namespace', () => {
  const identity = (apiVersion: string, namespace?: string) =>
    identityOf({ apiVersion, kind: 'Job', metadata: { name: 'a', namespace } }, 'shop');
  expect(identity('batch/v1')).toBe(identity('batch/v2', 'shop'));
  expect(
    new Set([identity('batch/v1'), identity('batch/v1', 'other'), identity('example.com/v1')]).size,
  ).toBe(3);
});

test('a migration moves, drops, and leaves everything else as it was', () => {
  const budget =
    '# Source: b.yaml\napiVersion: policy/v1beta1\nkind: PodDisruptionBudget\nmetadata: {name: "no"}\n';
  const policy = 'apiVersion: policy/v1beta1\nkind: PodSecurityPolicy\nmetadata: {name: p}\n';
  const successors = new Map([
    ['PodDisruptionBudget in policy/v1beta1', 'policy/v1'],
    ['PodSecurityPolicy in policy/v1beta1', undefined],
  ]);
  const migrated = migrate(`---\n${budget}---\n${policy}---\n# kept\n${claim}`, successors);
  expect(objectsIn(migrated)[0]).toEqual({
    apiVersion: 'policy/v1',
    kind: 'PodDisruptionBudget',
    metadata: { name: 'no' },
  });
  expect(objectsIn(migrated)).toHaveLength(2);
  expect(migrated).toContain(`---\n# kept\n${claim}`);
});
