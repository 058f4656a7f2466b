import { expect, test } from 'vitest';
import { liveObject, type ObjectExtras } from '../live/objects.fixture.ts';
import { record } from '../records/history.fixture.ts';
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
  const hooks = [{ manifest: JSON.stringify(stored), last_run: { phase } }];
  expect(hasRun(record(2, 'failed', { body: { hooks } }), job, liveObject('batch/v1 Job', extras).live)).toBe(
    ran,
  );
});
