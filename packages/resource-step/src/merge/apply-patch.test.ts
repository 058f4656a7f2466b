import { objectAt, parseYaml } from '@belay/core';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { applyPatch } from './apply-patch.ts';
import { applyOperations } from './json-patch.ts';
import { plainRules, type MergeRules } from './rules.ts';
import { threeWayPatch } from './three-way.ts';

const map = (text: string) => objectAt(parseYaml(`{${text}}`)[0]?.value) ?? {};
const rulesOf = (field = ''): MergeRules => ({
  strategies: { env: ['merge'], finalizers: ['merge'], strategy: ['retainKeys'] }[field] ?? [],
  mergeKey: field === 'env' ? 'name' : undefined,
  field: rulesOf,
});

test.for([
  ['a: 1, b: {c: 1}', 'a: null, b: {d: 1}', 'b: {c: 1, d: 1}'],
  ['args: [a, b]', 'args: [c]', 'args: [c]'],
  ['env: [{name: a, v: 1}, {name: b}]', 'env: [{name: c}]', 'env: [{name: c}, {name: a, v: 1}, {name: b}]'],
  [
    'env: [{name: a, v: 1}, {name: b}]',
    'env: [{name: a, w: 1}, {name: b, $patch: delete}]',
    'env: [{name: a, v: 1, w: 1}]',
  ],
  ['env: [{name: a}]', 'env: [{name: b}, {$patch: replace}]', 'env: [{name: b}]'],
  ['finalizers: [a, b]', '$deleteFromPrimitiveList/finalizers: [a]', 'finalizers: [b]'],
  ['strategy: {type: a, rolling: {}}', 'strategy: {type: b, $retainKeys: [type]}', 'strategy: {type: b}'],
])('%s with the strategic patch %s is %s', ([object = '', patch = '', result = '']) => {
  expect(applyPatch(map(object), map(patch), rulesOf())).toEqual(map(result));
});

test('a merge patch replaces lists, and has no directives', () => {
  expect(applyPatch(map('env: [{name: a}]'), map('env: [{name: b}], $patch: replace'), plainRules)).toEqual(
    map('env: [{name: b}], $patch: replace'),
  );
});

test('the patch of an apply turns what was applied into what is wanted', () => {
  const word = fc.constantFrom('a', 'b', 'c', 'd');
  const env = fc.uniqueArray(fc.record({ name: word, value: word }), {
    selector: ({ name }) => name,
    minLength: 1,
  });
  const object = fc.record(
    { env, args: fc.array(word), strategy: fc.dictionary(word, word) },
    { requiredKeys: [] },
  );
  const property = fc.property(object, object, (last, wanted) => {
    expect(applyPatch(last, threeWayPatch({ last, wanted, live: last }, rulesOf()), rulesOf())).toEqual(
      wanted,
    );
  });
  fc.assert(property, { seed: 1 });
});

test.for([
  [{ op: 'add', path: '/list/-', value: 2 }, { patched: { list: [1, 2] } }],
  [{ op: 'test', path: '/list/0', value: 1 }, { patched: { list: [1] } }],
  [{ op: 'test', path: '/list/0', value: 2 }, undefined],
  [{ op: 'remove', path: '/absent' }, undefined],
  [{ op: 'add', path: '/absent/key', value: 1 }, undefined],
] as const)('the JSON patch %j', ([operation, result]) => {
  expect(applyOperations({ list: [1] }, [operation])).toEqual(result ?? { refused: operation });
});
