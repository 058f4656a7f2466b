import { expect, test } from 'vitest';
import { journalOf, namesIn, pemPair, planWith, snapshotOf } from '../pki.fixture.ts';
import { phaseOf, type RotationPhase } from './phase.ts';

const trustedBy = [{ component: 'app', value: 'bundle' }];
const signers = [{ component: 'app', certValue: 'signer', keyValue: 'signerKey' }];
const leaf = { crt: 'newWeb', key: 'newWeb.key' };

const delivered = ({ deliveries }: RotationPhase) =>
  Object.fromEntries(
    deliveries.map(({ location, pem: text }) => [
      'file' in location ? location.file : location.path,
      namesIn(text),
    ]),
  );

test.for([
  ['leaves', 'issue', 'old', 'partner old', leaf],
  [
    'renew',
    'issue',
    'old',
    'old partner',
    { 'ca.crt': 'renewed', bundle: 'renewed partner', signer: 'renewed', ...leaf },
  ],
  ['replace', 'trust', 'old', 'old partner', { 'ca.crt': 'old next', bundle: 'old next partner' }],
  ['replace', 'trust', 'old next', 'old next', { 'ca.crt': 'old next', bundle: 'old next' }],
  ['replace', 'trust', 'old', '', { 'ca.crt': 'old next', bundle: 'old next' }],
  ['replace', 'trust', 'next', 'next', { 'ca.crt': 'next', bundle: 'next' }],
  [
    'replace',
    'issue',
    'old next',
    'old next',
    { 'ca.crt': 'next old', 'ca.key': 'next.key', signer: 'next', signerKey: 'next.key', ...leaf },
  ],
  ['replace', 'finish', 'next old', 'old next partner', { 'ca.crt': 'next', bundle: 'next partner' }],
  ['replace', 'finish', 'next', 'renewed old next', { 'ca.crt': 'next', bundle: 'next' }],
] as const)('%s, phase %s, with %j in ca.crt and %j in the bundle', ([kind, name, own, bundle, expected]) => {
  const snapshot = snapshotOf({ 'ca.crt': own }, { bundle });
  expect(delivered(phaseOf(name, journalOf(kind), planWith({ trustedBy, signers }), snapshot))).toEqual(
    expected,
  );
});

test.for([
  ['in one value', { keyValue: 'crt' }, { crt: 'newWeb newWeb.key' }],
  ['in values and in files', { certFile: 'a', keyFile: 'b' }, { ...leaf, a: 'newWeb', b: 'newWeb.key' }],
  ['that has left the plan', { name: 'other' }, {}],
] as const)('a leaf %s', ([, fields, expected]) => {
  expect(delivered(phaseOf('issue', journalOf('leaves'), planWith({}, fields), snapshotOf({})))).toEqual(
    expected,
  );
});

test('a renewal edits a signer that is also a bundle as a bundle', () => {
  const plan = planWith({ trustedBy, signers: [{ component: 'app', certValue: 'bundle' }] });
  const phase = phaseOf('issue', journalOf('renew'), plan, snapshotOf({}, { bundle: 'partner old' }));
  expect(delivered(phase).bundle).toBe('partner renewed');
});

test.for([
  ['leaves', 'issue', ['issue'], ['presenter'], 1, true],
  ['renew', 'issue', ['trust', 'issue'], ['verifier', 'presenter'], 1, true],
  ['replace', 'trust', ['trust'], ['verifier'], 0, false],
  ['replace', 'issue', ['issue'], ['presenter'], 1, true],
  ['replace', 'finish', [], ['verifier'], 1, false],
] as const)(
  '%s, phase %s, runs the hooks %j and restarts %j',
  ([kind, name, hooks, roles, served, switchesAdmin]) => {
    const plan = planWith({ restart: ['a/ds/a'] }, { restart: ['a/ds/b'], servedAt: ['web:443'] });
    const journal = { ...journalOf(kind), admin: { old: pemPair('admin'), next: pemPair('newWeb') } };
    const phase = phaseOf(name, journal, { ...plan, hooks: { trust: ['x'], issue: ['x'] } }, snapshotOf({}));
    expect(phase.hooks).toEqual(hooks);
    expect(phase.restarts.map(({ role }) => role)).toEqual(roles);
    expect(phase.served).toHaveLength(served);
    expect(phase.admin).toEqual(switchesAdmin ? journal.admin.next : undefined);
  },
);
