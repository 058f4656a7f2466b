import { describe, expect, test } from 'vitest';
import { parseJq, parseJsonPath } from './index.ts';
import { errorOf, verdictOf } from './verdict.fixture.ts';

const lastApplied = 'kubectl.kubernetes.io/last-applied-configuration';
const secret = {
  apiVersion: 'v1',
  kind: 'Secret',
  metadata: { annotations: { [lastApplied]: 'hunter2' }, name: 'login' },
  data: { key: btoa('hunter2') },
  stringData: { key: 'hunter2' },
};
const leak = /hunter|aHVudG/;

describe.each([
  ['a Secret', secret, '', ''],
  ['a List', { apiVersion: 'v1', kind: 'List', items: [secret] }, 'items.0.', '.items[0]'],
  [
    'a SecretList',
    { apiVersion: 'v1', kind: 'SecretList', items: [{ ...secret, kind: undefined }] },
    'items.0.',
    '.items[0]',
  ],
])('%s', (_name, object, path, root) => {
  test.each([
    `${path}data.key`,
    `${path}data`,
    `${path}stringData.key != x`,
    `${path}metadata`,
    `${path}metadata.annotations.${lastApplied.replaceAll('.', '\\.')}`,
    'items, items.#(data.key)',
    `cel: self${root}.data.key != ''`,
    'cel: size(self) > 0',
    `cel: self${root}.metadata[self${root}.stringData.key] == 1`,
    `cel: false && int(self${root}.stringData.key) == 1`,
  ])('shows no value in the verdict on %s', async (text) => {
    expect(JSON.stringify(await verdictOf(object, { success: text, failure: text }))).not.toMatch(leak);
  });

  test.each([
    ['CEL', () => verdictOf(object, { success: `cel: int(self${root}.stringData.key) == 1` })],
    ['jq', async () => (await parseJq(`${root}.data.key | @base64d | tonumber`)).extract(object)],
    ['halted jq', async () => (await parseJq(`${root}.data | halt_error`)).extract(object)],
    ['JSONPath', () => parseJsonPath(`{${root}.data[?(@.a)]}`).extract(object)],
  ])('shows no value in an error of %s', async (_language, work) => {
    const error = await errorOf(work);
    expect(error.code).toBe('EvaluationFailed');
    expect(error.message).not.toMatch(leak);
    expect(error.cause).toBeUndefined();
  });

  test('still shows its name, and gives its values to outputs', async () => {
    expect((await verdictOf(object, { success: `${path}metadata.name` })).success[0]?.seen).toBe('"login"');
    expect(await parseJsonPath(`{${root}.stringData.key}`).extract(object)).toBe('hunter2');
  });
});

test("another group's Secret is an ordinary object", async () => {
  const { reason } = await verdictOf(
    { ...secret, apiVersion: 'example.com/v1' },
    { success: 'stringData.key' },
  );
  expect(reason).toContain('hunter2');
});
