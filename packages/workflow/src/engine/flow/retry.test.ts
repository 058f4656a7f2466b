import { expect, test } from 'vitest';
import { begin, simulate } from '../simulation.fixture.ts';

const retrying = (strategy: string, manifest = 'fail') =>
  `templates: [{name: main, retryStrategy: ${strategy}, resource: {action: create, manifest: '${manifest}'}}]`;

test('attempts hang under a Retry node, and the last one lists what follows', async () => {
  const run = await simulate(
    `
    templates:
      - name: main
        dag:
          tasks:
            - {name: A, template: flaky}
            - name: B
              template: echo
              depends: A
              arguments: {parameters: [{name: text, value: '{{tasks.A.id}} {{tasks.A.outputs.parameters.try}}'}]}
      - name: flaky
        retryStrategy: {limit: '5'}
        resource: {action: create, manifest: '{{retries}}'}
        outputs: {parameters: [{name: try, valueFrom: {jqFilter: .}}]}`,
    ({ name }) => (name === 'wf.A(0)' ? { phase: 'Failed' } : undefined),
  );
  expect(run.tree).toEqual([
    'wf DAG Succeeded -> wf.A',
    'wf.A Retry Succeeded -> wf.A(0) wf.A(1)',
    'wf.A(0) Pod Failed',
    'wf.A(1) Pod Succeeded -> wf.B',
    'wf.B Pod Succeeded',
  ]);
  expect(run.node('wf.A(0)')).toMatchObject({
    id: 'wf-857799608',
    displayName: 'A(0)',
    boundaryID: 'wf',
    nodeFlag: { retried: true },
  });
  expect(run.manifests.at(-1)).toBe(`${run.node('wf.A(1)').id} 1`);
  expect(new Set(run.starts.map(({ idempotencyKey }) => idempotencyKey)).size).toBe(3);
});

test.each([
  ['{limit: 0}', 'fail', 1, 'Failed', 'No more retries left'],
  ['{limit: 2}', 'fail', 3, 'Failed', 'No more retries left'],
  ['{limit: 2}', 'error', 1, 'Error', 'it broke'],
  ['{limit: 2}', 'ok', 1, 'Succeeded', undefined],
  ['{limit: 2, retryPolicy: OnError}', 'fail', 1, 'Failed', 'it failed'],
  ['{limit: 2, retryPolicy: OnError}', 'error', 3, 'Error', 'No more retries left'],
  ['{limit: 2, retryPolicy: Always}', 'error', 3, 'Error', 'No more retries left'],
  ['{limit: 2, retryPolicy: OnTransientError}', 'error', 1, 'Error', 'it broke'],
])('%s on %s makes %d attempts and ends %s', async (strategy, manifest, attempts, ...end) => {
  const { starts, status } = await simulate(retrying(strategy, manifest));
  expect([starts.length, status.phase, status.message]).toEqual([attempts, ...end]);
});

test.each([
  ['cannot reach the API server: connection refused', 2],
  ['Error from server (ServiceUnavailable): try later', 2],
  ['Error from server (Forbidden): exceeded quota: small', 2],
  ['Error from server (Forbidden): no', 1],
])('OnTransientError on "%s" makes %d attempts', async (message, attempts) => {
  const run = await simulate(retrying('{limit: 1, retryPolicy: OnTransientError}'), () => ({ message }));
  expect(run.starts).toHaveLength(attempts);
});

test.each([
  ['{duration: 10}', [0, 11, 22, 33]],
  ['{duration: 2s, factor: 3}', [0, 3, 10, 29]],
  ["{duration: 2s, factor: '3', cap: 5s}", [0, 3, 9, 15]],
  ['{duration: 0}', [0, 1, 2, 3]],
  ['{}', [0, 1.1, 2.3, 3.7]],
])('the backoff %s starts attempts at %j', async (backoff, seconds) => {
  const run = await simulate(retrying(`{limit: 3, backoff: ${backoff}}`));
  expect(run.starts.map(({ at }) => at / 1000)).toEqual(seconds);
});

test('with no limit it goes on, and still backs off', async () => {
  const run = (await begin(retrying('{backoff: {duration: 9s}}'))).until(305_000);
  expect(run.starts).toHaveLength(31);
  expect(run.node('wf')).toMatchObject({ phase: 'Running', message: 'Backoff for 9s' });
});

test('maxDuration does not wait for an attempt that would come too late', async () => {
  const run = await simulate(retrying('{backoff: {duration: 10s, maxDuration: 15s}}'));
  expect([run.now, run.status.message]).toEqual([12_000, 'Backoff would exceed max duration limit']);
});

test('maxDuration cancels a running retry', async () => {
  const run = await simulate(retrying('{backoff: {duration: 1s, maxDuration: 15s}}'), ({ at }) =>
    at > 0 ? { takes: Infinity } : undefined,
  );
  expect(run.cancels).toEqual([{ name: 'wf(1)', at: 15_000, reason: 'Max duration limit exceeded' }]);
  expect(run.status).toMatchObject({ phase: 'Failed', message: 'Max duration limit exceeded' });
});

test('an attempt sees the one before it', async () => {
  const tags =
    '{{retries}} {{lastRetry.status}} {{lastRetry.exitCode}} {{lastRetry.duration}} {{lastRetry.message}}';
  const run = await simulate(retrying('{limit: 1}', `fail ${tags}`));
  expect(run.manifests).toEqual(['fail 0  0 0 ', 'fail 1 Failed 64 1 it failed']);
});

test('node.name is the same in every attempt', async () => {
  const run = await simulate(retrying('{limit: 1}', 'fail {{node.name}}'));
  expect(run.manifests).toEqual(['fail wf', 'fail wf']);
});

test("the workflow's strategy covers every template, and an argument counts its own template's attempts", async () => {
  const run = await simulate(`
    retryStrategy: {limit: 1}
    templates:
      - name: main
        steps: [[{name: a, template: echo, arguments: {parameters: [{name: text, value: 'fail {{retries}}'}]}}]]`);
  expect(run.starts.map(({ name, step }) => `${name} ${step.manifest}`)).toEqual([
    'wf(0)[0].a(0) fail 0',
    'wf(0)[0].a(1) fail 0',
    'wf(1)[0].a(0) fail 1',
    'wf(1)[0].a(1) fail 1',
  ]);
});

test('a strategy that cannot be read makes an error that lists each dependant', async () => {
  const run = await simulate(`
    templates:
      - name: main
        dag:
          tasks:
            - {name: A, template: flaky}
            - {name: B, template: ok, depends: A.Errored}
            - {name: C, template: ok, depends: A.Errored}
      - name: flaky
        inputs: {parameters: [{name: tries, value: many}]}
        retryStrategy: {limit: '{{inputs.parameters.tries}}'}
        resource: {action: create, manifest: ok}`);
  expect(run.tree).toContain('wf.A Skipped Error -> wf.B wf.C');
  expect(run.node('wf.A').message).toBe("'many' is not a whole number");
});
