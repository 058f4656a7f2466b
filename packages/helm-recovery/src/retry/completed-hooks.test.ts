import { expect, test } from 'vitest';
import { liveObject, type ObjectExtras } from '../live/objects.fixture.ts';
import { historyOf, record, writtenAt } from '../records/history.fixture.ts';
import type { Revision } from '../records/revision.ts';
import { hasRun, rerunRisks } from './completed-hooks.ts';

test.for<['install' | 'upgrade', string[], string[], boolean, boolean]>([
  ['upgrade', ['pre-upgrade'], ['hook-failed'], true, false],
  ['upgrade', ['pre-upgrade'], [], false, false],
  ['upgrade', ['pre-upgrade'], ['hook-failed', 'hook-succeeded'], false, false],
  ['upgrade', ['pre-upgrade', 'post-upgrade'], ['hook-failed'], false, false],
  ['upgrade', ['pre-install'], ['hook-failed'], false, false],
  ['install', ['pre-install'], [], false, true],
  ['install', ['pre-install', 'pre-upgrade'], ['hook-failed'], true, true],
  ['install', ['test'], [], false, false],
])('in an %s, a hook for %j with the policies %j', ([verb, events, deletePolicies, stays, mayHoldData]) => {
  expect(rerunRisks({ manifest: '', phase: undefined, events, deletePolicies }, verb)).toEqual({
    stays,
    mayHoldData,
  });
});

const complete = { status: { conditions: [{ type: 'Complete', status: 'True' }] } };
const job = { apiVersion: 'batch/v1', kind: 'Job', metadata: { name: 'it' } };

test.for<[string, object, string, ObjectExtras, boolean]>([
  ['it completed', job, 'Succeeded', { body: complete }, true],
  ['it completed after its Helm died', job, 'Running', { body: complete }, true],
  ['it has not completed', job, 'Running', {}, false],
  ['Helm never started it', job, '', { body: complete }, false],
  ['the object is older than the revision', job, 'Failed', { body: complete, createdAfter: -1 }, false],
  ['the chart has changed it since', { ...job, spec: {} }, 'Succeeded', { body: complete }, false],
])('whether a hook has run when %s', ([, stored, phase, extras, ran]) => {
  const revision = revisionWith(2, stored, phase);
  expect(hasRun(historyOf(revision), revision, job, liveObject('batch/v1 Job', extras).live)).toBe(ran);
});

const oldJob = { ...job, spec: {} };

test.for<[string, string, Revision, number, boolean]>([
  ['started it in the same second', 'Failed', revisionWith(1, oldJob, 'Succeeded'), 0, false],
  ['started it in the same second', 'Running', revisionWith(1, oldJob, 'Succeeded'), 0, false],
  ['started it in the same second', 'Succeeded', revisionWith(1, oldJob, 'Failed'), 0, true],
  ['ended a second before', 'Running', revisionWith(1, oldJob, 'Succeeded', -1), 0, true],
  ['ended a second before the object was made', 'Running', revisionWith(1, oldJob, 'Succeeded'), 1, true],
  ['never started it', 'Running', revisionWith(1, oldJob, ''), 0, true],
  [
    'started one of another name',
    'Running',
    revisionWith(1, { ...job, metadata: { name: 'other' } }, 'Succeeded'),
    0,
    true,
  ],
  ['started one of another kind', 'Running', revisionWith(1, { ...job, kind: 'Pod' }, 'Succeeded'), 0, true],
])(
  'whether a hook has run if an earlier revision %s, and its own phase is %s',
  ([, phase, earlier, createdAfter, ran]) => {
    const revision = revisionWith(2, job, phase);
    const { live } = liveObject('batch/v1 Job', { body: complete, createdAfter });
    expect(hasRun(historyOf(earlier, revision), revision, job, live)).toBe(ran);
  },
);

function revisionWith(number: number, hook: object, phase: string, createdAfter = 0) {
  return record(number, 'failed', {
    body: { hooks: [{ manifest: JSON.stringify(hook), last_run: { phase } }] },
    metadata: { creationTimestamp: new Date(writtenAt + createdAfter * 1000).toISOString() },
  });
}
