import { expect, test, vi } from 'vitest';
import { settle, useFakeClock } from '../replica.fixture.ts';
import { blameFor } from './crash-suspects.ts';
import { FairShare, SharedCapacity } from './fair-share.ts';

// Each letter is a UID.
test.for([
  ['a first crash convicts nobody', '', 'a', 'a', 'a', undefined],
  ['the one suspect that is active again is the culprit', 'ab', 'bc', '', '', 'b'],
  ['so it is if it is heavy, whoever else is', 'ab', 'bc', 'bc', '', 'b'],
  ['a light suspect is not blamed beside a heavy newcomer', 'a', 'ac', 'c', 'ac', undefined],
  ['two such suspects cannot be told apart', 'ab', 'ab', '', 'ab', undefined],
  ['a crash without them keeps the suspects', 'a', 'c', '', 'ac', undefined],
] as const)('%s', ([, suspects, active, heavy, next, culprit]) => {
  const record = { suspects: suspects.split(''), active: active.split(''), heavy: heavy.split('') };
  expect(blameFor(record)).toEqual({ suspects: new Set(next), culprit });
});

test('suspects are active one at a time, each for a limited time, and hold up no other workflow', async () => {
  useFakeClock();
  const active = new Set<string>();
  const crashes = {
    blame: blameFor({ suspects: [], active: ['a', 'b', 'c'], heavy: [] }),
    setActivity: (uid: string, how: string) => (how === 'none' ? active.delete(uid) : active.add(uid)),
  };
  const capacity = new SharedCapacity(
    { crashes, meters: Object({ workflowAdmitted() {} }) },
    new AbortController().signal,
  );
  const shares = ['a', 'b', 'c', 'other'].map((uid) => Object.assign(new FairShare(capacity, 'ns'), { uid }));
  const activeNow = () => settle().then(() => [...active].toSorted());
  for (const share of shares) void share.turn();
  expect(await activeNow()).toEqual(['a', 'other']);
  shares[0]?.release();
  expect(await activeNow()).toEqual(['b', 'other']);
  vi.advanceTimersByTime(20_000);
  expect(await activeNow()).toEqual(['c']);
});
