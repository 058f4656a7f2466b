import fc from 'fast-check';
import { objectAt, parseYaml } from '@belay/core';
import { expect, test } from 'vitest';
import { mergeThreeWay, withoutDrift } from './three-way.ts';

const map = (text: string) => objectAt(parseYaml(`{${text}}`)[0]?.value) ?? {};
const managers = [
  {
    'f:env': { 'k:{"name":"a"}': {}, 'k:{"name":"b"}': {} },
    'f:ports': { 'k:{"port":80,"protocol":"TCP"}': {} },
  },
  { 'f:env': { 'k:{"name":"theirs"}': {} } },
];

test.for([
  ['a changed field is set', 'a: 1', 'a: 1', 'a: 2', 'a: 2'],
  ['a dropped field goes, even if someone changed it', 'a: 5, b: 1', 'a: 1, b: 1', 'b: 1', 'b: 1'],
  ["others' fields stay", 'm: {a: 1, theirs: 1}', 'm: {a: 1}', 'm: {a: 2}', 'm: {a: 2, theirs: 1}'],
  ['drift is undone', 'a: 5', 'a: 1', 'a: 1', 'a: 1'],
  ["the server's spelling stays", 'cpu: 500m', 'cpu: 0.5', 'cpu: 0.5', 'cpu: 500m'],
  ['a null leaves a default alone', 'a: 1', 'a: null', 'a: null', 'a: 1'],
  ['a list without keys is replaced', 'args: [a, theirs]', 'args: [a]', 'args: [b]', 'args: [b]'],
  [
    'a list with keys is merged',
    'env: [{name: a, value: x}, {name: b}, {name: theirs}]',
    'env: [{name: a, value: x}, {name: b}]',
    'env: [{name: new}, {name: a, valueFrom: z}]',
    'env: [{name: new}, {name: a, valueFrom: z}, {name: theirs}]',
  ],
  [
    "another's item keeps its place",
    'env: [{name: theirs}, {name: a}]',
    'env: [{name: a}]',
    'env: [{name: a, value: x}]',
    'env: [{name: theirs}, {name: a, value: x}]',
  ],
  [
    'a key may be left to its default',
    'ports: [{port: 80, protocol: TCP}]',
    'ports: [{port: 80}]',
    'ports: [{port: 81}]',
    'ports: [{port: 81}]',
  ],
  [
    'another strategy drops the old defaults',
    'strategy: {type: Rolling, rolling: {}}',
    '',
    'strategy: {type: Recreate}',
    'strategy: {type: Recreate}',
  ],
])('%s', ([, live = '', old = '', next = '', merged = '']) => {
  expect(mergeThreeWay(map(live), map(old), map(next), managers)).toEqual(map(merged));
});

test.for([
  ['drift beside a change', 'a: 5, b: 1', 'a: 1, b: 1', 'a: 1, b: 2', 'a: 1, b: 1'],
  ['a hand edit that the chart takes up is no drift', 'a: 5', 'a: 1', 'a: 5', 'a: 5'],
  ['a hand edit that the chart changes again is shown as the change', 'a: 5', 'a: 1', 'a: 2', 'a: 5'],
  [
    'a removed item',
    'l: [{name: x}]',
    'l: [{name: w}, {name: x}]',
    'l: [{name: w}, {name: x, a: 1}]',
    'l: [{name: w}, {name: x}]',
  ],
  ['a removed field', 'm: {}', 'm: {a: 1}', 'm: {a: 1, b: 1}', 'm: {a: 1}'],
  [
    'inside a named item',
    'l: [{name: x, a: 5, b: 1}]',
    'l: [{name: x, a: 1, b: 1}]',
    'l: [{name: w}, {name: x, a: 1, b: 2}]',
    'l: [{name: x, a: 1, b: 1}]',
  ],
])('%s', ([, live = '', repaired = '', after = '', undone = '']) => {
  expect(withoutDrift(map(live), map(repaired), map(after))).toEqual(map(undone));
});

test('an object that nobody has touched becomes exactly the new one', () => {
  const key = fc.constantFrom('a', 'b', 'c');
  const leaf = fc.oneof(fc.integer({ min: 1, max: 3 }), fc.array(key, { maxLength: 2 }));
  const object = fc.dictionary(key, fc.oneof(leaf, fc.dictionary(key, leaf)));
  fc.assert(
    fc.property(object, object, (old, next) => {
      expect(mergeThreeWay(old, old, next, [])).toEqual(next);
    }),
    { seed: 1 },
  );
});
