import { describe, expect, test } from 'vitest';
import { argo, at, nameAt, siteWith } from './cluster.fixture.ts';

test("a run has Argo's name and marks, and waits until it is recorded", () => {
  const labels = { [`${argo}/controller-instanceid`]: 'i', [`${argo}/creator`]: 'me', private: 'yes' };
  const workflowMetadata = { labels: { a: 'b' }, annotations: { c: 'd' }, finalizers: ['e/f'] };
  const cluster = siteWith({ workflowMetadata, workflowSpec: { values: { removed: null } } }, { labels });
  const { submit, wakeAt } = cluster.plan('01:00');
  expect(wakeAt).toBe(at('02:00'));
  expect(submit?.workflow).toEqual({
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'Workflow',
    metadata: {
      name: 'job-1893459600',
      namespace: 'apps',
      labels: {
        ...labels,
        private: undefined,
        a: 'b',
        [`${argo}/cron-workflow`]: 'job',
        'belay/cron-run': 'held',
      },
      annotations: { c: 'd', [`${argo}/scheduled-time`]: '2030-01-01T01:00:00Z' },
      finalizers: ['e/f'],
      ownerReferences: [expect.objectContaining({ kind: 'CronWorkflow', uid: 'cron', controller: true })],
    },
    spec: { values: { removed: null } },
  });
});

describe('each time runs once', () => {
  test('after a crash between making the run and recording it, however long ago', () => {
    const cluster = siteWith();
    cluster.step('01:00');
    expect(cluster.plan('01:00:05').submit).toBeUndefined();
    expect(cluster.plan('01:50')).toMatchObject({
      patch: { status: { lastScheduledTime: '2030-01-01T01:00:00Z', active: [{ name: nameAt('01:00') }] } },
      restage: [{ stage: 'uncounted' }],
    });
  });

  test('when its run has been deleted', () => {
    const cluster = siteWith({ startingDeadlineSeconds: 600 });
    cluster.look('01:00');
    cluster.runs.clear();
    expect(cluster.look('01:00:05')).toBe(false);
    expect(cluster.cron().status).toMatchObject({ active: [], succeeded: 0, failed: 0 });
  });

  test("when the new leader's clock is behind", () => {
    const cluster = siteWith();
    cluster.step('01:00');
    cluster.look('00:59:58');
    cluster.runs.clear();
    expect(cluster.look('01:00')).toBe(false);
  });

  test('when a replace has dropped the status', () => {
    const cluster = siteWith();
    cluster.look('01:00');
    cluster.runs.clear();
    cluster.edit({ status: null, metadata: { annotations: null } });
    expect([cluster.look('01:00:05'), cluster.look('02:00')]).toEqual([false, true]);
  });
});

test.each([
  [undefined, '02:00:29', '02:00'],
  [undefined, '02:00:31', undefined],
  [0, '02:10', undefined],
  [5, '02:00:06', undefined],
  [900, '02:14', '02:00'],
  [900, '02:16', undefined],
  [10 ** 12, '09:30', '09:00'],
])('with a deadline of %s, a controller that is back at %s runs %s', (startingDeadlineSeconds, now, time) => {
  const cluster = siteWith({ startingDeadlineSeconds });
  cluster.look('01:00');
  expect([cluster.step(now), cluster.step(now)]).toEqual([time && nameAt(time), undefined]);
});

test('nothing runs for a time before the CronWorkflow, or before its schedule', () => {
  const cluster = siteWith({ startingDeadlineSeconds: 86_400 });
  expect([cluster.look('00:31'), cluster.look('01:00')]).toEqual([false, true]);
  cluster.edit({ spec: { schedules: ['10 * * * *'] } });
  expect(['01:10:05', '01:10:06', '02:10'].map(cluster.look)).toEqual([false, false, true]);
  expect(cluster.cron().metadata.annotations[`cron${argo}/last-used-schedule`]).toBe('10 * * * *');
});

test.each([
  ['Allow', [undefined, undefined]],
  ['Forbid', [undefined]],
  ['Replace', ['Terminate', undefined]],
])('%s leaves runs with the shutdowns %j', (concurrencyPolicy, shutdowns) => {
  const cluster = siteWith({ concurrencyPolicy });
  ['01:00', '02:00'].forEach(cluster.look);
  expect([...cluster.runs.values()].map((run) => Object(run).spec.shutdown)).toEqual(shutdowns);
});

describe.each([
  [undefined, false],
  [60, true],
])('with a deadline of %s, whether a skipped time comes back is %s', (startingDeadlineSeconds, comesBack) => {
  test('once Forbid allows it', () => {
    const cluster = siteWith({ concurrencyPolicy: 'Forbid', startingDeadlineSeconds });
    ['01:00', '02:00'].forEach(cluster.look);
    cluster.finish(nameAt('01:00'));
    expect(cluster.look('02:00:10')).toBe(comesBack);
  });

  test('on resuming', () => {
    const cluster = siteWith({ startingDeadlineSeconds });
    cluster.look('01:00');
    cluster.edit({ spec: { suspend: true } });
    expect([cluster.look('01:30'), cluster.plan('02:00')]).toMatchObject([
      false,
      { submit: undefined, wakeAt: Infinity },
    ]);
    cluster.edit({ spec: { suspend: false } });
    expect([cluster.look('02:00:10'), cluster.look('03:00')]).toEqual([comesBack, true]);
  });
});

test.each([
  [{}, ['01:00', '03:00', '04:00', '05:00', '07:00']],
  [{ successfulJobsHistoryLimit: 1, failedJobsHistoryLimit: 0 }, ['01:00', '07:00']],
  [{ successfulJobsHistoryLimit: 0, failedJobsHistoryLimit: -1 }, ['05:00', '07:00']],
])('history with %j keeps %j, by when they ended, and counts each run once', (limits, kept) => {
  const cluster = siteWith(limits);
  const phases = ['Succeeded', 'Succeeded', 'Succeeded', 'Succeeded', 'Failed', 'Error', undefined];
  phases.forEach((_, index) => cluster.look(`0${index + 1}:00`));
  const ends = ['07:09', '07:01', '07:02', '07:03', '07:05', '07:04'];
  ends.forEach((end, index) => cluster.finish(nameAt(`0${index + 1}:00`), phases[index], end));
  ['07:10', '07:11'].forEach(cluster.look);
  expect([...cluster.runs.keys()]).toEqual(kept.map(nameAt));
  expect(cluster.cron().status).toMatchObject({
    succeeded: 4,
    failed: 2,
    active: [{ name: nameAt('07:00') }],
  });
  expect(cluster.plan('07:12')).toMatchObject({ patch: undefined, restage: [], surplus: [] });
});

test("another owner's run is let go, and is neither counted nor deleted", () => {
  const cluster = siteWith({ concurrencyPolicy: 'Forbid' });
  cluster.change('old', {
    metadata: { name: 'old', labels: { 'belay/cron-run': 'held' }, ownerReferences: [{ uid: 'gone' }] },
  });
  expect(cluster.plan('01:00')).toMatchObject({
    restage: [{ stage: null }],
    submit: {},
    patch: { status: { active: [] } },
  });
});

test.each([
  [{ schedules: ['never'] }, {}, 'SpecError', 'spec.schedules[0]: a schedule has five fields', false],
  [{}, { name: 'n'.repeat(53) }, 'SpecError', 'metadata.name: must not be longer than 52', false],
  [{ colour: 'red' }, {}, 'SpecWarning', "spec.colour: unknown field 'colour'", true],
])('%j %j is a %s', (...[spec, metadata, type, message, runs]) => {
  const cluster = siteWith(spec, metadata);
  expect(cluster.look('01:00')).toBe(runs);
  expect(cluster.cron().status.conditions).toEqual([
    { type, status: 'True', message: expect.stringContaining(message) },
  ]);
});

test('a refusal stays in the status until a run is made', () => {
  const cluster = siteWith();
  cluster.step('01:00', 'over quota');
  cluster.look('01:30');
  expect(cluster.cron().status.conditions).toEqual([
    { type: 'SubmissionError', status: 'True', message: 'over quota' },
  ]);
  cluster.look('02:00');
  expect(cluster.cron().status.conditions).toEqual([]);
});

test('one that is Stopped makes no runs, and still counts those that it made', () => {
  const cluster = siteWith();
  cluster.look('01:00');
  cluster.edit({ status: { phase: 'Stopped' } });
  cluster.finish(nameAt('01:00'));
  expect(cluster.look('02:00')).toBe(false);
  expect(cluster.cron()).toMatchObject({
    metadata: { labels: { [`cron${argo}/completed`]: 'true' } },
    status: { phase: 'Stopped', succeeded: 1 },
  });
});

test('when skips the times for which it is false', () => {
  const since = '(now() - cronworkflow.lastScheduledTime).Seconds() > 5400';
  const cluster = siteWith({
    when: `{{cronworkflow.name}} == job && {{= cronworkflow.lastScheduledTime == nil || ${since} }}`,
  });
  expect(['01:00', '02:00', '03:00'].map((time) => cluster.look(time))).toEqual([true, false, true]);
});

test('a when that fails skips the time, and says why', () => {
  const cluster = siteWith({ when: '{{= cronworkflow.name > 1 }}' });
  expect(cluster.look('01:00')).toBe(false);
  expect(cluster.cron().status.conditions).toMatchObject([
    { type: 'SubmissionError', message: expect.stringContaining('string > int') },
  ]);
});

test('stopStrategy stops it once the counts say so', () => {
  const cluster = siteWith({ stopStrategy: { expression: 'cronworkflow.succeeded >= 1' } });
  expect(cluster.look('01:00')).toBe(true);
  cluster.finish(nameAt('01:00'));
  expect(cluster.look('02:00')).toBe(false);
  expect(cluster.cron().status).toMatchObject({ phase: 'Stopped', succeeded: 1 });
});
