import { expect, test } from 'vitest';
import type { FailureClass } from '../helm/failure.ts';
import { historyOf, record } from '../records/history.fixture.ts';
import { afterFailure, revisionsWritten } from './outcome.ts';

const writer = { run: 'me', leased: false, intent: undefined };
const ours = (status: string) => record(2, status, { labels: { 'belay/writer': 'v1.2.unleased.me' } });

test.for<[string, Parameters<typeof historyOf>, number | null, string, (number | undefined)[]]>([
  ['a success', [ours('deployed')], 0, '', [2, 2]],
  ['a success whose last reply was lost', [ours('deployed')], 1, 'Error: EOF', [2, 2]],
  ['a Helm that was killed after its success', [ours('deployed')], null, '', [2, 2]],
  ['a success that Helm could not record', [ours('pending-upgrade')], 0, '', [2, undefined]],
  ['a success that another upgrade followed', [ours('superseded'), '3 deployed'], 0, '', [2, 2]],
  ['a failure that a rollback followed', [ours('superseded'), '3 deployed'], 1, '', [2, undefined]],
  ['a failure', [ours('failed')], 1, '', [2, undefined]],
  ["a failure beside another writer's success", ['2 deployed'], 1, '', [undefined, undefined]],
  ['a lost race', [ours('deployed')], 1, 'Error: release: already exists', [undefined, undefined]],
  ['a success under a later number', ['2 failed', '3 deployed'], 0, '', [undefined, 3]],
  ['exit status 0 and no new record', [], 0, '', [undefined, undefined]],
])('what was written and deployed after %s', ([, revisions, status, stderr, numbers]) => {
  const history = historyOf('1 deployed', ...revisions);
  const { written, deployed } = revisionsWritten(history, 2, { status, stdout: '', stderr }, writer);
  expect([written?.number, deployed?.number]).toEqual(numbers);
});

test.for<[FailureClass, number, object, number | string]>([
  ['input', 1, {}, 'InvalidValues: why'],
  ['input', 1, { changed: true }, 'HelmFailed: why'],
  ['permanent', 1, {}, 'HelmFailed: why'],
  ['interrupted', 3, {}, 0],
  ['contested', 3, {}, 0],
  ['transient', 1, {}, 1000],
  ['transient', 3, {}, 4000],
  ['transient', 9, {}, 30_000],
  ['transient', 10, {}, 'HelmFailed: gave up after 10 attempts: why'],
  ['interrupted', 1, { options: { attempts: 1 } }, 'HelmFailed: gave up after 1 attempt: why'],
  ['interrupted', 1, { pastDeadline: true }, 'HelmFailed: gave up at the deadline: why'],
])('a failure that is %s, of attempt %i, with %o: %s', ([failure, attempt, more, expected]) => {
  const session = { changed: false, pastDeadline: false, options: {}, ...more };
  const next = afterFailure({ failure, reason: 'why', remedy: undefined }, attempt, session);
  expect(typeof next === 'number' ? next : `${next.code}: ${next.reason}`).toBe(expected);
});
