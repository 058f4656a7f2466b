import type { JsonObject } from '@belay/core';
import { expect, test } from 'vitest';
import { record } from '../records/history.fixture.ts';
import { blocksRerun, isActive, isDueForDeletion, outlivedHelm, type LiveHook } from './hooks.ts';
import { liveObject } from './objects.fixture.ts';

const ended = (type: string) => ({ conditions: [{ type, status: 'True' }] });
const hook = (type: string, status: JsonObject, more: Partial<LiveHook> = {}, createdAfter = 0) => ({
  ...liveObject(type, { body: { status }, createdAfter }),
  deletePolicies: [],
  phase: 'Failed',
  ...more,
});
const job = 'batch/v1 Job';

test.for<[string, LiveHook, boolean, boolean]>([
  ['a Job that Helm was still waiting for', hook(job, { active: 1 }, { phase: 'Running' }), true, true],
  ['a Job whose Helm was cancelled', hook(job, { active: 1 }, { phase: 'Unknown' }), true, true],
  ['a Job that runs past its timeout', hook(job, { active: 1, ready: 1 }), true, true],
  ['a Job whose pod never started', hook(job, { active: 1, ready: 0 }), true, false],
  ['a finished Job', hook(job, ended('Complete'), { phase: 'Running' }), false, false],
  ['a running Pod', hook('Pod', { phase: 'Running' }), true, true],
  ['a Pod that never started', hook('Pod', { phase: 'Pending' }), true, false],
  ['a failed Pod', hook('Pod', { phase: 'Failed' }), false, false],
  ['a ConfigMap', hook('ConfigMap', {}, { phase: 'Running' }), false, false],
])('whether %s is active, and outlived its Helm', ([, live, ...expected]) => {
  expect([isActive(live), outlivedHelm(live)]).toEqual(expected);
});

test.for<[string[], boolean]>([
  [[], false],
  [['before-hook-creation', 'hook-failed'], false],
  [['hook-succeeded'], true],
  [['hook-failed'], true],
])('a hook with the policies %j blocks a rerun: %s', ([deletePolicies, blocks]) => {
  expect(blocksRerun({ deletePolicies })).toBe(blocks);
});

const [onSuccess, onFailure] = [{ deletePolicies: ['hook-succeeded'] }, { deletePolicies: ['hook-failed'] }];

test.for<[string, LiveHook, boolean]>([
  ['it succeeded, under hook-succeeded', hook(job, ended('Complete'), onSuccess), true],
  ['it succeeded, under hook-failed', hook(job, ended('Complete'), onFailure), false],
  ['it failed, under hook-failed', hook(job, ended('Failed'), onFailure), true],
  ['it failed, under hook-succeeded', hook(job, ended('Failed'), onSuccess), false],
  ['it still runs', hook(job, { active: 1 }, onFailure), false],
  ['it has yet to start', hook(job, {}, onFailure), false],
  ['it is older than the revision', hook(job, ended('Complete'), onSuccess, -1), false],
  ['it holds data', hook('PersistentVolumeClaim', { phase: 'Bound' }, onSuccess), false],
])('whether a hook is deleted when %s', ([, live, due]) => {
  expect(isDueForDeletion(live, record(2, 'failed'))).toBe(due);
});
