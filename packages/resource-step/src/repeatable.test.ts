import { expect, test } from 'vitest';
import { isRepeatableStep } from './repeatable.ts';

test.for([
  ['json', '[{op: remove, path: /list/0}]', false],
  ['json', '[{op: add, path: /list/-, value: 1}]', false],
  ['json', undefined, false],
  ['json', '[{op: add, path: /data/key, value: a}, {op: replace, path: /list/0, value: 1}]', true],
  ['json', '[{op: broken}]', true],
  ['merge', '{data: {key: null}}', true],
  ['merge', '{metadata: {resourceVersion: "7"}}', false],
  ['merge', '{data: {resourceVersion: "7"}}', true],
] as const)('a %s patch %s is safe to repeat: %s', ([mergeStrategy, manifest, expected]) => {
  expect(isRepeatableStep({ action: 'patch', mergeStrategy, manifest, outputs: [] })).toBe(expected);
});

test.for([
  [[], false],
  [['--force'], true],
  [['--force=1'], true],
  [['--force', '--force=false'], false],
] as const)('a replace with a version and the flags %j is safe to repeat: %s', ([flags, expected]) => {
  const manifest = '{metadata: {resourceVersion: "7"}}';
  expect(isRepeatableStep({ action: 'replace', flags, manifest, outputs: [] })).toBe(expected);
});
