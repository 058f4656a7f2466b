import { expect, test } from 'vitest';
import type { Journal } from '../phases/journal.ts';
import { journalOf, namesIn, pem, planWith } from '../pki.fixture.ts';
import { accessDuringRotation } from './own-access.ts';

function accessFor(kind: Journal['kind'], held: string, { isInFile = true, isListed = false } = {}) {
  const warnings: string[] = [];
  const given = Object({ endpoint: { ca: pem(held) }, origin: isInFile ? { authority: { file: 'f' } } : {} });
  const plan = Object(planWith({ trustedBy: isListed ? [{ kubeconfig: true }] : [] }));
  const { access, updatesKubeconfig } = accessDuringRotation(given, journalOf(kind), {
    plan,
    onWarning: (text) => warnings.push(text),
  });
  return [namesIn(access.endpoint.ca ?? ''), updatesKubeconfig, warnings.length];
}

test.for([
  ['leaves', 'old', {}, ['old', false, 0]],
  ['renew', 'old partner', {}, ['renewed partner', true, 0]],
  ['replace', 'old', {}, ['old next', true, 0]],
  ['replace', 'partner', {}, ['partner', false, 0]],
  ['replace', 'partner', { isListed: true }, ['partner next', true, 0]],
  ['renew', 'old', { isInFile: false }, ['old', false, 1]],
] as const)('a %s rotation with %j in the kubeconfig, %j', ([kind, held, options, expected]) => {
  expect(accessFor(kind, held, options)).toEqual(expected);
});

test.for([
  ['replace', 'old', { isInFile: false }, 'does not come from a kubeconfig that Belay could update'],
  ['renew', 'next', { isListed: true }, 'it has been replaced: the kubeconfig trusts'],
] as const)('a %s rotation with %j in the kubeconfig, %j, is refused', ([kind, held, options, message]) => {
  expect(() => accessFor(kind, held, options)).toThrow(message);
});
