import { expect, test } from 'vitest';
import { historyOf, record } from '../records/history.fixture.ts';
import { recordsToKeep } from './undo-stale-fields.ts';

test.for<[string, string, string, number[] | undefined]>([
  [
    'no hook can stop the run',
    'post-upgrade',
    '2 failed: Upgrade "web" failed: pre-upgrade hooks failed',
    [3, 1],
  ],
  [
    'the last attempt got past the hook',
    'pre-upgrade',
    '2 failed: Upgrade "web" failed: timed out',
    [3, 1, 2],
  ],
  [
    'the hook stopped the last attempt',
    'pre-upgrade',
    '2 failed: Upgrade "web" failed: pre-upgrade hooks failed',
    undefined,
  ],
  [
    'the last attempt was cancelled',
    'pre-upgrade',
    '2 failed: Upgrade "web" failed: context canceled',
    undefined,
  ],
  [
    'the last attempt was killed',
    'pre-upgrade',
    '2 failed: Marked failed by Belay: it was left pending-upgrade',
    undefined,
  ],
])('whose fields stay until Helm runs, when %s', ([, event, newest, numbers]) => {
  const history = historyOf('1 deployed', newest);
  const next = record(3, 'pending-upgrade', { body: { hooks: [{ events: [event] }] } });
  const kept = recordsToKeep(history, { next, base: history.revisions[0], hookEvent: 'pre-upgrade' });
  expect(kept?.map(({ body }) => body?.version)).toEqual(numbers);
});
