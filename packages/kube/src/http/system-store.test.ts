import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { rootCertificates } from 'node:tls';
import { expect, test } from 'vitest';
import { folderWith } from '../stand-in.fixture.ts';
import { systemAuthorities } from './system-store.ts';

const pem = (name: string) => `-----BEGIN CERTIFICATE-----\n${name}\n-----END CERTIFICATE-----`;

function machine() {
  const root = folderWith({
    first: `# A comment\n${pem('first')}\n${pem('both')}`,
    second: pem('second'),
    mine: pem('mine'),
    'certs/any-name': `${pem('both')}\n${pem('folder')}`,
    'certs/below/deep': pem('deep'),
    'a/one': pem('a'),
    'b/one': pem('b'),
    linked: pem('linked'),
  });
  symlinkSync('../linked', join(root, 'b/link'));
  symlinkSync('../nothing', join(root, 'b/dangling'));
  const at = (names?: string) => names?.replaceAll(/[^:]+/g, (name) => join(root, name));
  const files = ['missing', 'first', 'second'].map((name) => join(root, name));
  return { at, layout: { files, folders: [join(root, 'missing'), join(root, 'certs')] } };
}

test.each<[Record<string, string>, string[]]>([
  [{}, ['first', 'both', 'folder']],
  [{ file: '', folders: '' }, ['first', 'both', 'folder']],
  [{ file: 'mine' }, ['mine', 'both', 'folder']],
  [{ folders: 'a:missing::b' }, ['first', 'both', 'a', 'linked', 'b']],
  [{ file: 'mine', folders: 'a' }, ['mine', 'a']],
  [{ file: 'missing', folders: 'missing' }, []],
  [{ extraFile: 'mine' }, ['first', 'both', 'folder', 'mine']],
])('%j means %j', async ({ file, folders, extraFile }, names) => {
  const { at, layout } = machine();
  const variables = { file: at(file), folders: at(folders), extraFile: at(extraFile) };
  expect(await systemAuthorities(variables, layout)).toEqual(names.map(pem));
});

test("a system with no store has Node's authorities", async () => {
  expect(new Set(await systemAuthorities({}, { files: [], folders: [] }))).toEqual(new Set(rootCertificates));
});
