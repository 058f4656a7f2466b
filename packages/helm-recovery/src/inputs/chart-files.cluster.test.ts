import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { expect, inject, onTestFinished, test } from 'vitest';
import { copyFolder, readArchive } from './chart-files.ts';

const paths = [
  'a.txt',
  'b.md',
  '.hidden',
  'docs/a.txt',
  'docs/deep/c.txt',
  'x/docs',
  'x/[1].txt',
  'é 1.txt',
  'templates/.swp',
];
const patterns = String.raw`*.txt a.txt /a.txt docs docs/ /docs/ docs/*.txt */a.txt ?.md [a-b].* [^a].txt \[1\].txt .* é* !*[a-z] #a.txt`;

function chartWith(files: Record<string, string>) {
  const folder = mkdtempSync(join(tmpdir(), 'belay-test-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const [path, text] of Object.entries({
    'Chart.yaml': 'apiVersion: v2\nname: c\nversion: 1.0.0\n',
    ...files,
  })) {
    mkdirSync(dirname(join(folder, 'c', path)), { recursive: true });
    writeFileSync(join(folder, 'c', path), text);
  }
  return folder;
}

function packed(folder: string, major: 3 | 4) {
  execFileSync(join(inject('helm')[major], 'helm'), ['package', 'c'], { cwd: folder });
  return readArchive(readFileSync(join(folder, 'c-1.0.0.tgz')));
}

test.for([3, 4] as const)(
  'a copy has the files that Helm %i loads, whatever .helmignore says',
  async (major) => {
    const lines = fc.subarray(patterns.split(' '), { maxLength: 3 });
    const property = fc.asyncProperty(lines, fc.constantFrom('\n', ' \r\n'), async (chosen, ending) => {
      const rules = `\ufeff${chosen.join(ending)}`;
      const folder = chartWith({
        ...Object.fromEntries(paths.map((path) => [path, path])),
        '.helmignore': rules,
      });
      const copied = await copyFolder(join(folder, 'c'), join(folder, 'copy'));
      expect(new Set(copied.keys())).toEqual(new Set((await packed(folder, major)).keys()));
    });
    await fc.assert(property, { seed: major, numRuns: 15 });
  },
);

test('paths that do not fit a tar header are read whole', async () => {
  const long = [120, 300].map((length) => `files/${'long-name/'.repeat(length / 10)}é.yaml`);
  const files = await packed(chartWith(Object.fromEntries(long.map((path) => [path, path]))), 3);
  expect(long.map((path) => files.get(path)?.toString())).toEqual(long);
});
