import { expect, test } from 'vitest';
import { phaseOf } from '../phases/phase.ts';
import { journalOf, pem, planWith, snapshotOf } from '../pki.fixture.ts';
import { staleBundles } from './bundles.ts';

const bundles = ['old', 'old next', 'next', 'renewed', 'partner'];

test.for([
  ['renew', 'issue', ['old', 'old next']],
  ['replace', 'trust', ['old', 'renewed']],
  ['replace', 'issue', []],
  ['replace', 'finish', ['old', 'old next', 'renewed']],
] as const)('for %s, phase %s, the stale bundles are %j', ([kind, name, expected]) => {
  const phase = phaseOf(name, journalOf(kind), planWith(), snapshotOf({}));
  const live = bundles.map((held) => Object({ name: held, pem: pem(held) }));
  expect(staleBundles(live, phase).map((bundle) => bundle.name)).toEqual(expected);
});
