import { expect, test } from 'vitest';
import { keptValues, withEntry } from './ledger.ts';

const values = (edition?: string) =>
  edition ? { tls: { 'tls.crt': `crt\n${edition}`, key: `key ${edition}` } } : {};
const paths = ['tls.tls\\.crt', 'tls.key'];
const rotated = (ledger: Parameters<typeof withEntry>[0], from: string, to: string) =>
  withEntry(ledger, paths, `crt\n${to}`, [values(from)]);
const ledger = rotated(rotated([], 'first', 'second'), 'second', 'third');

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
  expect([...keptValues(ledger, values(given), stored.map(values)).values()]).toEqual(
    kept ? [`crt\n${kept}`, `key ${kept}`] : [],
  );
});

test('other line endings do not make a stale file look new', () => {
  expect(keptValues(ledger, { tls: { 'tls.crt': 'crt\r\nfirst\r\n' } }, [values('third')]).size).toBe(2);
});
