import { expect, test } from 'vitest';
import { phaseOf, type PemRole } from '../phases/phase.ts';
import { expectRefusal, journalOf, pem, planWith, snapshotOf } from '../pki.fixture.ts';
import { digestsOf } from './digests.ts';
import { changedConfig, orderRestarts } from './restart-order.ts';

const podSpec = (secrets: readonly string[], args: string[] = []) => ({
  volumes: secrets.map((secretName) => ({ secret: { secretName } })),
  containers: [{ args }],
});
const deployment = (name: string, secrets: readonly string[] = [], spec = {}, args: string[] = []) => ({
  kind: 'Deployment',
  metadata: { name, namespace: 'shop' },
  spec: { template: { spec: podSpec(secrets, args) }, ...spec },
});
const listed = (live, role: PemRole = 'verifier') =>
  ({
    workload: { kind: 'Deployment', namespace: 'shop', name: live?.metadata.name ?? 'gone' },
    role,
    live,
  }) as const;
const changed = [
  { id: 'Secret shop/ca', namespace: 'shop', role: 'verifier', rolled: ['Deployment shop/rolled'] },
  { id: 'Secret shop/tls', namespace: 'shop', role: 'presenter', rolled: [] },
] as const;

const [web, client, both] = [
  deployment('web', ['tls']),
  deployment('client', ['ca']),
  deployment('both', ['tls', 'ca']),
];
const [proxy, rolled] = [deployment('proxy'), deployment('rolled', ['ca'])];
const manager = deployment('manager', [], {}, ['--root-ca-file=/ca']);

test.for([
  ['a workload that reads nothing changed is left alone', [deployment('other', ['password'])], [], []],
  [
    'verifiers go first, then listed ones, then presenters',
    [web, client],
    [listed(proxy)],
    ['client verifier', 'proxy listed', 'web presenter'],
  ],
  [
    'one that reads both is restarted once, as a verifier',
    [both],
    [listed(both, 'presenter')],
    ['both verifier'],
  ],
  [
    'a listed presenter goes last',
    [],
    [listed(web, 'presenter'), listed(proxy)],
    ['proxy listed', 'web presenter'],
  ],
  [
    'the controller manager does not wait for what it publishes',
    [],
    [listed(proxy), listed(manager)],
    ['manager verifier', 'proxy listed'],
  ],
  [
    'one that Helm has rolled needs no restart, even if listed',
    [rolled],
    [listed(rolled)],
    ['rolled verifier (rolled)'],
  ],
  [
    "it does if it also reads another release's Secret",
    [deployment('rolled', ['ca', 'tls'])],
    [],
    ['rolled verifier'],
  ],
] as const)('%s', ([, nearby, named, expected]) => {
  const restarts = orderRestarts(changed, nearby, named, expect.unreachable);
  expect(restarts.map((one) => `${one.workload.name} ${one.stage}${one.rolled ? ' (rolled)' : ''}`)).toEqual(
    expected,
  );
});

test.for([
  [[], [listed(undefined)], 'Deployment shop/gone: it does not exist'],
  [[deployment('web', ['tls'], { paused: true })], [], 'it is paused'],
  [[deployment('web', [], { paused: true })], [], undefined],
  [
    [],
    [listed(deployment('db', [], { updateStrategy: { rollingUpdate: { partition: 2 } } }))],
    'its partition of 2',
  ],
  [[], [listed(deployment('db', [], { updateStrategy: { rollingUpdate: { partition: 0 } } }))], undefined],
] as const)('whether a workload can be restarted: case %#', ([nearby, named, message]) => {
  expectRefusal(() => orderRestarts(changed, nearby, named, expect.unreachable), message);
});

test('only a pod without an owner is named in a warning', () => {
  const pod = (name: string, ownerReferences) => ({
    kind: 'Pod',
    metadata: { name, namespace: 'shop', ownerReferences },
    spec: podSpec(['tls']),
  });
  const warnings: string[] = [];
  expect(
    orderRestarts(changed, [pod('bare', []), pod('owned', [{ uid: 'u' }])], [], (text) =>
      warnings.push(text),
    ),
  ).toEqual([]);
  expect(warnings).toEqual([expect.stringContaining('Pod shop/bare reads Secret shop/tls')]);
});

const secret = (name: string, names: string) => ({
  kind: 'Secret',
  metadata: { name },
  data: { all: btoa(pem(names)) },
});

test('a signer is found by its key, since bundles have its certificate too', () => {
  const plan = planWith({ signers: [{ component: 'app', certValue: 'signer', keyValue: 'signerKey' }] });
  const objects = [secret('bundle', 'old next'), secret('signer', 'old old.key')];
  const snapshot = snapshotOf({}, { signer: 'old', signerKey: 'old.key' }, objects);
  const config = changedConfig(phaseOf('issue', journalOf('replace'), plan, snapshot), snapshot);
  expect(config.map(({ id }) => id)).toEqual(['Secret shop/signer']);
});

test.for([
  ['has changed the template', deployment('web', ['tls', 'more']), ['Deployment shop/web']],
  ['has left the template alone', web, []],
  [
    'has changed a template under OnDelete',
    deployment('web', ['more'], { updateStrategy: { type: 'OnDelete' } }),
    [],
  ],
] as const)('after an upgrade that %s', ([, workload, expected]) => {
  const before = digestsOf(
    ['app'],
    snapshotOf({}, {}, [secret('tls', 'web'), secret('early', 'newWeb'), web]),
  );
  const after = snapshotOf({}, {}, [secret('tls', 'newWeb'), secret('early', 'newWeb'), workload]);
  expect(changedConfig(phaseOf('issue', journalOf('leaves'), planWith(), after), after, before)).toEqual([
    { id: 'Secret shop/tls', namespace: 'shop', role: 'presenter', rolled: expected },
  ]);
});
