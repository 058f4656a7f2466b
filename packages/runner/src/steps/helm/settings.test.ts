import { formatPath, type JsonObject } from '@belay/core';
import { expect, test } from 'vitest';
import { optionsOf, requestOf } from './component.ts';
import { readSettings } from './settings.ts';

const least = { name: 'web', chart: './web' };
const lines = (fields: JsonObject, isPending?: (text: string) => boolean) =>
  readSettings({ ...least, ...fields }, isPending).problems.map(
    ({ path, message }) => `${formatPath(path)}: ${message}`,
  );

test.each(['name', 'namespace', 'timeout', 'wait', 'createNamespace', 'crds'])(
  'a tag in %s is checked once it is filled',
  (field) => {
    const fields = { [field]: '{{x}}' };
    expect(lines(fields, (text) => text.includes('{{'))).toEqual([]);
    expect(lines(fields)).toEqual([expect.stringMatching(`^${field}: `)]);
  },
);

test.each([
  [{ values: '{{x}}' }, 'values: must be a map'],
  [{ helmArgs: '{{x}}' }, 'helmArgs: must be a list'],
  [{ needs: ['a'] }, "unknown field 'needs'"],
  [{ valuesFrom: [{}] }, 'valuesFrom[0]: needs exactly one of'],
  [{ valuesFrom: [{ secretKeyRef: { name: 'a' } }] }, 'valuesFrom[0].secretKeyRef.key: is required'],
  [
    { valuesFrom: [{ secretKeyRef: { name: 'a', key: 'b' }, targetPath: 'list[0]' }] },
    'must be keys joined by dots',
  ],
])('%j is refused before the run', (fields, message) => {
  expect(lines(fields, (text) => text.includes('{{'))).toEqual([expect.stringContaining(message)]);
});

test('fields become flags, and waiting is never left to Helm', () => {
  const { settings } = readSettings({
    ...least,
    version: '1.2',
    createNamespace: 'true',
    wait: 'false',
    helmArgs: ['--force'],
  });
  expect(settings && requestOf(settings).helmArgs).toEqual([
    '--version=1.2',
    '--create-namespace=true',
    '--force',
  ]);
  expect(settings && optionsOf(settings)).toEqual({ awaitReady: false, skipIfCurrent: true });
  expect(optionsOf(least).awaitReady).toBe(true);
});

test('an integer that Helm would round is refused at its place', () => {
  const values = { ids: [2n ** 53n, 2n ** 53n + 1n] };
  expect(readSettings({ name: 'web', chart: './chart', values }).problems).toMatchObject([
    { path: ['values', 'ids', 1] },
  ]);
});
