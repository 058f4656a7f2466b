import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { blameFor } from './crash-suspects.ts';
import { FairShare, SharedCapacity } from './fair-share.ts';

test.for([
  ['a first crash convicts nobody', [], ['a'], ['a'], undefined],
  ['the one suspect that is active again is the culprit', ['a', 'b'], ['b', 'c'], [], 'b'],
  ['two such suspects cannot be told apart', ['a', 'b'], ['a', 'b'], ['a', 'b'], undefined],
  ['a crash without them keeps the suspects', ['a'], ['c'], ['a', 'c'], undefined],
] as const)('%s', ([, suspects, active, next, culprit]) => {
  expect(blameFor({ suspects, active })).toEqual({ suspects: new Set(next), culprit });
});

test('suspects are active one at a time, and hold up no other workflow', async () => {
  const active = new Set<string>();
  const crashes = {
    blame: blameFor({ suspects: [], active: ['a', 'b'] }),
    setActive: (uid: string, isActive: boolean) => (isActive ? active.add(uid) : active.delete(uid)),
  };
  const capacity = new SharedCapacity(crashes, new AbortController().signal);
  const [a, b, c] = ['a', 'b', 'c'].map((uid) => Object.assign(new FairShare(capacity, 'default'), { uid }));
  const turns = [a.turn(), b.turn(), c.turn()];
  await Promise.all([turns[0], turns[2]]);
  expect([...active].toSorted()).toEqual(['a', 'c']);
  a.release();
  await turns[1];
  await nextTurn();
  expect([...active].toSorted()).toEqual(['b', 'c']);
  b.release();
});
