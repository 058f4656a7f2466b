import { expect, test } from 'vitest';
import { parseJq } from '../index.ts';
import { errorOf } from '../verdict.fixture.ts';

const object = {
  kind: 'Thing',
  metadata: { name: 'a<b', managedFields: [{ manager: 'x' }] },
  list: [1, 'two', null],
  map: { z: 1, a: 'é😀' },
  long: 9007199254740993n,
};
const extract = async (filter: string) => (await parseJq(filter)).extract(object);

test.each([
  ['.metadata.name', 'a<b'],
  ['.metadata', String.raw`{"name":"a\u003cb"}`],
  ['.no.such', 'null'],
  ['.list', '[1,"two",null]'],
  ['.list[]', '1\ntwo\nnull'],
  ['empty', ''],
  [String.raw`" a\n", "", "b \u0085"`, 'a\n\n\nb'],
  ['{z: 1, a: 2}', '{"a":2,"z":1}'],
  ['{z: 1, a: {y: 1, b: 2}} | tojson, tostring', '{"a":{"b":2,"y":1},"z":1}\n{"a":{"b":2,"y":1},"z":1}'],
  ['{z: 1, a: 2} | to_entries[0].key', 'a'],
  ['.map[]', 'é😀\n1'],
  ['.map | with_entries(.key += "x") | keys', '["ax","zx"]'],
  ['.long', '9007199254740992'],
  ['1.0, 1e3, 0.1 + 0.2', '1\n1000\n0.30000000000000004'],
  ['-1', '-1'],
  ['" a " | trim | @base64 | @base64d', 'a'],
  ['def f: .kind; f # a comment', 'Thing'],
  ['.kind | debug', 'Thing'],
  ['env, $ENV, [inputs]', '{}\n{}\n[]'],
])('%s gives %j', async (filter, expected) => {
  expect(await extract(filter)).toBe(expected);
});

test('the items of a List lose their managedFields too', async () => {
  const extractor = await parseJq('.items[0].metadata | keys');
  expect(await extractor.extract({ kind: 'List', items: [object] })).toBe('["name"]');
  expect(object.metadata.managedFields).toHaveLength(1);
});

test('a megabyte passes through', async () => {
  expect(await (await parseJq('.a')).extract({ a: 'x'.repeat(2 ** 20) })).toHaveLength(2 ** 20);
});

test.each([
  ['.a |', 'syntax error'],
  ['"é" | nope', 'column 7: nope/0 is not defined'],
  ['.a\n| $x', 'line 2, column 3: $x is not defined'],
  ['1) | (2', 'syntax error'],
  ['{.kind}', 'belongs in jsonPath'],
  ['--version', 'failed to parse'],
  ['include "x"; .', 'cannot use modules'],
  ['# c\nimport "x" as $x; .', 'cannot use modules'],
  ['.\0x', 'NUL'],
  ['', 'failed to parse'],
  [`${'['.repeat(33)}${']'.repeat(33)}`, 'limit of 32 levels'],
])('%j is refused', async (filter, message) => {
  expect(await errorOf(() => parseJq(filter))).toMatchObject({
    code: 'InvalidExpression',
    reason: expect.stringContaining(message),
  });
});

test.each([
  ['.kind | keys', 'failed: string ("Thing") has no keys'],
  ['1, error("late")', 'failed: late'],
  ['error({a: 1})', 'failed: {"a":1}'],
  ['input', 'no input but the object'],
])('%s compiles, and fails when it runs', async (filter, message) => {
  const extractor = await parseJq(filter);
  expect(await errorOf(() => extractor.extract(object))).toMatchObject({
    code: 'EvaluationFailed',
    reason: expect.stringContaining(message),
  });
});
