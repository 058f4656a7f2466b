import { expect, test } from 'vitest';
import { keptValues, restoredPaths, withRotation } from './rotation-history.ts';

const values = (edition?: string) =>
  edition ? { tls: { 'tls.crt': `crt\n${edition}`, key: `key ${edition}` } } : {};
const paths = ['tls.tls\\.crt', 'tls.key'];
const rotated = (rotations: Parameters<typeof withRotation>[0], from: string, to: string) =>
  withRotation(rotations, paths, `crt\n${to}`, [values(from)]);
const rotations = rotated(rotated([], 'first', 'second'), 'second', 'third');

test.for([
  ['the files are as they were', 'first', ['third', 'second', 'first'], 'third'],
  ['the files are one rotation behind', 'second', ['third'], 'third'],
  ['the files have none', undefined, ['third'], 'third'],
  ['the files are up to date', 'third', ['third'], undefined],
  ['the files have one of their own', 'own', ['third'], undefined],
  ['another machine has applied one of its own', 'first', ['own', 'third'], 'own'],
  ['plain Helm has put the old one back', 'first', ['first', 'third'], 'third'],
  ['the last rotation has not reached the release', 'first', ['second', 'ancient'], 'second'],
  ['the release is gone', 'first', [], undefined],
] as const)('which certificate is kept when %s', ([, given, stored, kept]) => {
  expect([...keptValues(rotations, values(given), stored.map(values)).values()]).toEqual(
    kept ? [`crt\n${kept}`, `key ${kept}`] : [],
  );
});

test('other line endings do not make a stale file look new', () => {
  expect(keptValues(rotations, { tls: { 'tls.crt': 'crt\r\nfirst\r\n' } }, [values('third')]).size).toBe(2);
});

const pem = (...names: string[]) =>
  names.map((name) => `-----BEGIN CERTIFICATE-----\n${btoa(name)}\n-----END CERTIFICATE-----\n`).join('');
const trusting = withRotation([], ['ca'], pem('old', 'new', 'other'), [{ ca: pem('old', 'other') }]);
const finished = withRotation(trusting, ['ca'], pem('new', 'other'), [{ ca: pem('old', 'new', 'other') }]);

test.for([
  ['by itself', { ca: pem('old') }, ['ca']],
  ['in another bundle', { ca: pem('third', 'old') }, ['ca']],
  ['with other line endings', { ca: pem('old').replaceAll('\n', '\r\n') }, ['ca']],
  ['in base64, under another key', { tls: { 'ca.crt': btoa(pem('old')) } }, ['tls.ca\\.crt']],
  ['in a list', { trusted: [pem('third'), pem('old')] }, ['trusted[1]']],
  ['where the release has had it all along', { unlisted: pem('old') }, []],
  ['nowhere', { ca: pem('new', 'other', 'third'), more: pem('other'), empty: '' }, []],
] as const)('a dropped authority that is given %s', ([, next, restored]) => {
  const deployed = { ca: pem('new', 'other'), unlisted: pem('old') };
  expect(restoredPaths(finished, JSON.parse(JSON.stringify(next)), deployed)).toEqual(restored);
});
