import { expect, test } from 'vitest';
import { overlapsIn, repeatsIn } from './effects.ts';

test.for([
  ['a/start a/tick a/tick a/end b/start', [], []],
  ['a/start a/start a/end', ['a/start'], []],
  ['a/start b/start a/tick b/end', [], ['a', 'b']],
] as const)('%s has the repeats %j and the overlaps %j', ([text, repeats, overlaps]) => {
  expect([repeatsIn(text.split(' ')), overlapsIn(text.split(' '))]).toEqual([repeats, overlaps]);
});
