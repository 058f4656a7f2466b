import type { JsonObject } from '@belay/core';
import { expect, test } from 'vitest';
import { outcomeOf, isRepeatable, type Operation } from './json-patch.ts';

const append: Operation = { op: 'add', path: '/list/-', value: { name: 'c' } };
const [a, b, c] = [{ name: 'a' }, { name: 'b' }, { name: 'c' }];
const before = { list: [a, b], 'x/y': 1 };

test.each<[Operation[], boolean]>([
  [[{ op: 'add', path: '/a', value: 1 }], true],
  [[{ op: 'replace', path: '/list/0', value: 1 }], true],
  [[append], false],
  [[{ op: 'add', path: '/list/0', value: 1 }], false],
  [[{ op: 'remove', path: '/a' }], false],
  [[{ op: 'copy', from: '/a', path: '/b' }], false],
  [
    [
      { op: 'test', path: '/a', value: 0 },
      { op: 'replace', path: '/a', value: 1 },
    ],
    false,
  ],
])('%j can be repeated: %s', (operations, expected) => {
  expect(isRepeatable(operations)).toBe(expected);
});

test.each<[string, Operation, JsonObject]>([
  ['lost', append, { ...before, other: 1 }],
  ['applied', append, { list: [a, b, c] }],
  ['applied', append, { list: [a, b, { ...c, defaulted: true }] }],
  ['unknown', append, { list: [a, b, { name: 'theirs' }] }],
  ['unknown', append, { list: [a, b, c, { name: 'theirs' }] }],
  ['applied', { op: 'remove', path: '/list/0' }, { list: [b] }],
  ['unknown', { op: 'remove', path: '/list/0' }, { list: [a] }],
  ['applied', { op: 'remove', path: '/x~1y' }, { list: [] }],
  ['applied', { op: 'move', from: '/list/0', path: '/list/1' }, { list: [b, a] }],
  ['applied', { op: 'copy', from: '/list/1/name', path: '/list/0/name' }, { list: [b, b] }],
])('%s: %j, then %j', (fate, operation, now) => {
  expect(outcomeOf([operation], before, now)).toBe(fate);
});
