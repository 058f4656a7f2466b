// Differential tests. kubectl needs no server for these, only the program that the cluster tests install.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, inject, onTestFinished, test } from 'vitest';
import { goJson, listAt, parseJson, parseYaml, valueAt, type Json } from '../index.ts';
import { readings, refusals, texts } from './cases.fixture.ts';

const manifest = (text: string, index: number) =>
  `apiVersion: x/v1\nkind: X\nmetadata: {name: n${index}}\n${text}`;
const shown = (object: Json | undefined) => goJson(valueAt(object, 'v') ?? null);

/** The objects that kubectl reads from these files. It goes on after one that it refuses. */
function kubectl(files: (string | Buffer)[]) {
  const folder = mkdtempSync(join(tmpdir(), 'belay-yaml-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  files.forEach((content, index) => writeFileSync(join(folder, `${index}.yaml`), content));
  const flags = [
    '--kubeconfig',
    inject('kubeconfig'),
    '--local',
    '-f',
    folder,
    'a-',
    '-o',
    'jsonpath={@}{"\\n"}',
  ];
  const { stdout, error } = spawnSync(inject('kubectl'), ['annotate', ...flags], {
    encoding: 'utf8',
    maxBuffer: 2 ** 28,
  });
  if (error !== undefined) throw error;
  return listAt(parseJson(`[${stdout.trim().split('\n').join()}]`));
}

function theirs(all: string[]) {
  const read = new Map(
    kubectl(all.map(manifest)).map((object) => [valueAt(object, 'metadata', 'name'), shown(object)]),
  );
  return all.map((text, index) => ({ text, value: read.get(`n${index}`) }));
}

function ours(text: string) {
  try {
    return { text, value: shown(parseYaml(manifest(text, 0))[0]?.value) };
  } catch {
    return { text, value: undefined };
  }
}

test('kubectl reads and refuses the listed texts as we do', () => {
  const all = [...readings, ...refusals].map(([text]) => text);
  expect(all.map(ours)).toEqual(theirs(all));
});

test('whatever generated text kubectl reads, we read the same', () => {
  const generated = [...new Set(fc.sample(texts, { seed: 1, numRuns: 3000 }))];
  const accepted = theirs(generated).filter(({ value }) => value !== undefined);
  expect(accepted.length).toBeGreaterThan(1000);
  expect(
    accepted
      .filter(({ text, value }) => ours(text).value !== value)
      .map((one) => [one, ours(one.text).value]),
  ).toEqual([]);
});

const json = (v: number) =>
  JSON.stringify({ apiVersion: 'x/v1', kind: 'X', metadata: { name: `n${v}` }, v }, null, '\t');

test.each([
  `\uFEFF${manifest('v: 1', 1)}`.replaceAll('\n', '\r\n'),
  `# a\n---\n---\n${manifest('v: |\n a', 1)}\n--- # b\n\n---\n${manifest('v: 2', 2)}\n...\n`,
  `\t${json(1)}${json(2)}\n${json(3)}`,
  `${json(1)}\n---\n${manifest('v: 2', 2)}`,
  json(1).replace('"v": 1', String.raw`"v":"\/\ud83d\ude00 # a"`),
])('kubectl finds the same documents in %j', (text) => {
  expect(parseYaml(text).map(({ value }) => shown(value))).toEqual(kubectl([text]).map(shown));
});
