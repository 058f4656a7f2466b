import { expect, test } from 'vitest';
import { readySince, type ReadySince } from './ready-record.ts';

const before = { revisions: { 'ns/a': '1', 'ns/b': '1' }, readyAt: 10 };
const after = (record: ReadySince | undefined, revisions: ReadySince['revisions'], changed = false) =>
  readySince(record, { revisions, changed, now: 99 });

test.for<[string, ReadySince, number]>([
  ['the same releases', after(before, before.revisions), 10],
  ['only some of them', after(before, { 'ns/a': '1' }), 10],
  ['all, after only some', after(after(before, { 'ns/a': '1' }), before.revisions), 10],
  ['one that changed while it was left out', after(after(before, { 'ns/a': '1' }), { 'ns/b': '2' }), 99],
  ['another revision', after(before, { 'ns/a': '2' }), 99],
  ['a release that had no pause', after(before, { 'ns/c': '1' }), 99],
  ['a change that made no revision', after(before, before.revisions, true), 99],
  ['no record', after(undefined, {}), 99],
  ['a clock that was set back', after({ ...before, readyAt: 200 }, before.revisions), 99],
])('when the pause began, for a run with %s', ([, { readyAt }, expected]) => {
  expect(readyAt).toBe(expected);
});
