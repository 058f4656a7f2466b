import { expect, test } from 'vitest';
import { record, writtenAt } from '../records/history.fixture.ts';
import { isOurs, reasonToWait, writerLabelFor, type WriterIdentity } from './writer.ts';

const self: WriterIdentity = { run: 'me', leased: true, intent: undefined };
const other = { ...self, run: 'other' };
const intent = (revision: number, before: number) => ({
  ...self,
  intent: { revision, at: writtenAt - before },
});

test.for<[string, string | undefined, WriterIdentity, boolean]>([
  ['plain Helm wrote it', undefined, self, false],
  ['a Belay that lost the Lease wrote it', writerLabelFor(5, other), self, true],
  ['plain Helm inherited the label from the revision before', writerLabelFor(4, other), self, false],
  [
    'a Belay with no Lease wrote it, and may be alive',
    writerLabelFor(5, { ...other, leased: false }),
    self,
    false,
  ],
  [
    'we have no Lease to prove the other Belay dead',
    writerLabelFor(5, other),
    { ...self, leased: false },
    false,
  ],
  [
    'our own Helm wrote it, with no Lease',
    writerLabelFor(5, { ...self, leased: false }),
    { ...self, leased: false },
    true,
  ],
  ['it appeared just after a intent', undefined, intent(5, 1000), true],
  ['it appeared long after a intent', undefined, intent(5, 120_000), false],
  ['it was there before the intent', undefined, intent(5, -10_000), false],
  ['the intent is for another revision', undefined, intent(4, 1000), false],
])('%s', ([, mark, who, ours]) => {
  const labels = Object.fromEntries(mark ? [mark.split('=')] : []);
  expect(isOurs(record(5, 'pending-upgrade', { labels }), who)).toBe(ours);
});

const minute = 60_000;

test.for<[string, object, RegExp]>([
  ['young', { now: writtenAt + 14 * minute }, /dead after 15m, at 2030-01-01T00:15:00Z/],
  ['old', { now: writtenAt + 16 * minute }, /^$/],
  [
    'old, with a running hook',
    { now: writtenAt + 16 * minute, activeHooks: ['Job migrate'] },
    /Job migrate is still running/,
  ],
  ['young and ours', { writerHasExited: true }, /^$/],
  ['ours, with a running hook', { writerHasExited: true, activeHooks: ['Job migrate'] }, /still running/],
  ['young, with a running hook, under 0s', { staleAfter: 0, activeHooks: ['Job migrate'] }, /^$/],
])('a pending record that is %s', ([, signs, reason]) => {
  const usual = { writerHasExited: false, now: writtenAt, staleAfter: 15 * minute, activeHooks: [] };
  expect(reasonToWait(record(2, 'pending-upgrade'), { ...usual, ...signs }) ?? '').toMatch(reason);
});

test("age counts from the last write by the server's clock, not from Helm's labels", () => {
  const metadata = { managedFields: [{ time: '2030-01-01T00:10:00Z' }] };
  const revision = record(2, 'pending-upgrade', { metadata, labels: { modifiedAt: '1', createdAt: '1' } });
  const signs = {
    writerHasExited: false,
    now: writtenAt + 20 * minute,
    staleAfter: 15 * minute,
    activeHooks: [],
  };
  expect(reasonToWait(revision, signs)).toContain('at 2030-01-01T00:25:00Z');
});
