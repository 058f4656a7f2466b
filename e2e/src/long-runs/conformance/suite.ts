import { existsSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { parseYaml, readTextFile, type Json } from '@belay/core';

export interface Case {
  readonly name: string;
  readonly documents: readonly Json[];
  readonly expected: string;
}

export interface Suite {
  /** To create first. */
  readonly setup: readonly Json[];
  readonly cases: readonly Case[];
}

async function documentsIn(path: string): Promise<Json[]> {
  return parseYaml(await readTextFile(path)).map(({ value }) => value);
}

/** `expected.tsv` has a path and a phase on each line. Paths start from `workflows/` if there is such a folder. */
export async function readSuite(folder: string): Promise<Suite> {
  const [setup, nested] = [join(folder, 'setup'), join(folder, 'workflows')];
  const lines = (await readTextFile(join(folder, 'expected.tsv')))
    .split(/\r?\n/)
    .filter((line) => line.trim() !== '');
  const cases = lines.map(async (line): Promise<Case> => {
    const [name = '', expected = ''] = line.trim().split('\t');
    if (!/^(Succeeded|Failed|Error)$/.test(expected))
      throw new Error(`expected.tsv: '${line}' is not a path, a tab and a phase`);
    return { name, expected, documents: await documentsIn(join(existsSync(nested) ? nested : folder, name)) };
  });
  if (cases.length === 0) throw new Error('expected.tsv is empty');
  const files = existsSync(setup) ? await readdir(setup) : [];
  return {
    setup: (await Promise.all(files.map((file) => documentsIn(join(setup, file))))).flat(),
    cases: await Promise.all(cases),
  };
}
