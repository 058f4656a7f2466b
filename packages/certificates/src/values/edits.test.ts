import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { valueEdits } from './edits.ts';
import { sourcesOf } from './sources.ts';

const folder = mkdtempSync(join(tmpdir(), 'belay-values-'));
afterAll(() => rmSync(folder, { recursive: true }));
const files = { a: 'tls: {crt: old}', b: 'tls: {crt: old}', bare: 'size: 1', pem: 'old' };
for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);

/** Where `tls.crt` goes. Each component is given `old` and is to have `new`, unless it says otherwise. */
async function targets(...components: readonly object[]) {
  const all = components.map(async (fields, index) => {
    const { crt = 'old', next = 'new', valuesFiles = [], values, ...component } = Object(fields);
    const layers = [
      ...valuesFiles.map((file: string) => ({ kind: 'file', file })),
      ...(values ? [{ kind: 'inline', values, path: ['components', index, 'values'] }] : []),
    ];
    const sources = await sourcesOf({ ...component, layers, index }, join(folder, 'plan'));
    return {
      id: `c${index}`,
      sources,
      given: { tls: { crt } },
      texts: new Map(next ? [['tls.crt', next]] : []),
    };
  });
  return valueEdits(await Promise.all(all)).map(({ source }) => source.name.replace(`${folder}/`, ''));
}

const url = 'https://admin:swordfish@example.com/values.yaml?token=swordfish';

test.for([
  ['the last file that gives it', [{ valuesFiles: [url, 'a', 'b', 'bare'] }], ['b']],
  ['the plan', [{ valuesFiles: ['a'], values: { tls: { crt: 'old' } } }], ['plan']],
  ['a file of -f', [{ values: { tls: { crt: 'old' } }, helmArgs: ['-f', 'a', '--set=size=2'] }], ['a']],
  ['a file of --set-file', [{ valuesFiles: ['a'], helmArgs: ['--set-file=x=b,tls.crt=pem'] }], ['pem']],
  [
    'a file of its own, if none gives it',
    [
      { valuesFiles: ['bare'], values: {}, crt: '' },
      { valuesFiles: ['bare'], next: '' },
    ],
    ['plan'],
  ],
  ['a shared file, if both get the same', [{ valuesFiles: ['a'] }, { valuesFiles: ['a'] }], ['a', 'a']],
  [
    'a shared file that the other overrides',
    [{ valuesFiles: ['a'] }, { valuesFiles: ['a', 'b'], next: '' }],
    ['a'],
  ],
  ['nowhere, if it is up to date', [{ valuesFiles: [url], crt: 'new' }], []],
  ['nowhere, if the component gives no values', [{ crt: '' }], []],
] as const)('a value goes to %s', async ([, components, names]) => {
  expect(await targets(...components)).toEqual(names);
});

test.for([
  [[{ valuesFiles: ['a', url] }], 'it may come from https://example.com/values.yaml. Move'],
  [
    [{ valuesFiles: ['a'], helmArgs: ['--set-json=tls={"crt":"old"}'] }],
    'it comes from --set-json in helmArgs',
  ],
  [[{ valuesFiles: ['a'] }, { valuesFiles: ['a'], next: '' }], 'a also gives the value tls.crt of c1'],
  [[{ valuesFiles: ['a'] }, { valuesFiles: ['a'], next: 'other' }], 'a also gives the value tls.crt of c1'],
  [[{ valuesFiles: [url], crt: '' }], 'no plain values file of its own'],
] as const)('%j is refused: %s', async ([components, message]) => {
  await expect(targets(...components)).rejects.toThrow(message);
});
