import { describe, expect, test } from 'vitest';
import { begin, simulate } from '../simulation.fixture.ts';

describe("the workflow's exit handler", () => {
  test.each([
    ['ok', 'ok', 'Succeeded', undefined],
    ['ok', 'fail', 'Failed', 'it failed'],
    ['ok', 'error', 'Error', 'it broke'],
    ['fail', 'ok', 'Failed', 'it failed'],
    ['fail', 'error', 'Failed', 'it failed'],
  ])('%s then %s ends %s', async (entrypoint, onExit, phase, message) => {
    const run = await simulate({ entrypoint, onExit });
    expect(run.status).toMatchObject({ phase, message });
    expect(run.node('wf').children).toBeUndefined();
    expect(run.node('wf.onExit')).toMatchObject({ boundaryID: undefined, nodeFlag: { hooked: true } });
  });

  const reporting = (task: string) => `
    hooks:
      exit:
        template: echo
        arguments: {parameters: [{name: text, value: '{{workflow.status}} {{workflow.failures}}'}]}
    templates: [{name: main, dag: {tasks: [${task}]}}]`;

  test('is told of no failures as "null"', async () => {
    expect((await simulate(reporting('{name: A, template: ok}'))).manifests.at(-1)).toBe('Succeeded "null"');
  });

  test('is told of every failure, whatever its name', async () => {
    const run = await simulate(reporting('{name: onExitCheck, template: fail}'));
    const { id } = run.node('wf.onExitCheck');
    const finishedAt = '2024-03-05T15:00:01Z';
    const failures = [
      {
        displayName: 'wf',
        message: `child '${id}' failed`,
        templateName: 'main',
        phase: 'Failed',
        podName: 'wf',
        finishedAt,
      },
      {
        displayName: 'onExitCheck',
        message: 'it failed',
        templateName: 'fail',
        phase: 'Failed',
        podName: id.replace('wf', 'wf-fail'),
        finishedAt,
      },
    ];
    expect(run.manifests.at(-1)).toBe(`Failed ${JSON.stringify(JSON.stringify(failures))}`);
  });
});

describe("a step's exit handler", () => {
  test('delays what follows, sees its step and changes no result', async () => {
    const run = await simulate(`
      templates:
        - name: main
          steps:
            - - name: a
                template: ok
                hooks:
                  exit: {template: echo, arguments: {parameters: [{name: text, value: 'fail {{steps.a.status}}'}]}}
            - [{name: b, template: ok}]`);
    expect(run.timeline).toEqual(['wf[0].a@0', 'wf[0].a.onExit@1', 'wf[1].b@2']);
    expect(run.manifests[1]).toBe('fail Succeeded');
    expect(run.tree).toContain('wf[0].a Pod Succeeded -> wf[0].a.onExit wf[1]');
    expect(run.node('wf[0].a.onExit')).toMatchObject({
      phase: 'Failed',
      displayName: 'a.onExit',
      boundaryID: 'wf',
    });
    expect(run.status.phase).toBe('Succeeded');
  });

  test('runs after a failure, and not for an omitted task', async () => {
    const run = await simulate(`
      templates:
        - name: main
          dag: {tasks: [{name: A, template: fail, onExit: ok}, {name: B, template: ok, onExit: ok, depends: A}]}`);
    expect(run.timeline).toEqual(['wf.A@0', 'wf.A.onExit@1']);
  });
});

test.each([
  ['onExit: bye', 'given own'],
  ['hooks: {exit: {template: bye}}', 'given own'],
  ['hooks: {exit: {template: bye, arguments: {parameters: [{name: b, value: hook}]}}}', 'own hook'],
])("a handler written '%s' takes the workflow's arguments only if it has none", async (handler, manifest) => {
  const run = await simulate(`
    arguments: {parameters: [{name: a, value: given}]}
    ${handler}
    templates:
      - {name: main, steps: [[{name: s, template: ok, ${handler}}]]}
      - name: bye
        inputs: {parameters: [{name: a, default: own}, {name: b, default: own}]}
        resource: {action: create, manifest: '{{inputs.parameters.a}} {{inputs.parameters.b}}'}`);
  expect(run.manifests).toEqual(['ok', manifest, manifest]);
});

describe('shutting down', () => {
  const spec = (extra = '') => `
    onExit: ok
    ${extra}
    templates:
      - name: main
        parallelism: 1
        steps:
          - - {name: a, template: hang, onExit: ok, continueOn: {failed: true}}
            - {name: queued, template: ok, onExit: ok}
            - {name: nap, template: nap}
          - [{name: later, template: ok}]
      - {name: nap, suspend: {duration: 1h}}`;
  const stopped = "Stopped with strategy 'Stop'";

  test('Stop cancels, waits for the answer, and then runs exit handlers', async () => {
    const run = (await begin(spec())).until(5000).shutDown('Stop').finish();
    expect(run.cancels).toEqual([{ name: 'wf[0].a', at: 5000, reason: stopped }]);
    expect(run.timeline).toEqual(['wf[0].a@0', 'wf[0].a.onExit@6', 'wf.onExit@7']);
    expect(run.phases).toEqual({
      wf: 'Failed',
      'wf[0]': 'Failed',
      'wf[0].a': 'Failed',
      'wf[0].nap': 'Failed',
      'wf[0].a.onExit': 'Succeeded',
      'wf.onExit': 'Succeeded',
    });
    expect(run.status).toMatchObject({ phase: 'Failed', message: stopped });
  });

  test('Terminate runs no exit handler', async () => {
    const run = (await begin(spec())).shutDown('Terminate').finish();
    expect(run.timeline).toEqual(['wf[0].a@0']);
    expect(run.status).toMatchObject({ phase: 'Failed', message: "Stopped with strategy 'Terminate'" });
  });

  test('Stop spares a running exit handler, and Terminate does not', async () => {
    const run = (await begin('{entrypoint: ok, onExit: hang}')).until(2000).shutDown('Stop');
    expect(run.cancels).toEqual([]);
    expect(run.shutDown('Terminate').finish().phases).toEqual({ wf: 'Succeeded', 'wf.onExit': 'Failed' });
    expect(run.status.phase).toBe('Failed');
  });

  test('a workflow that is stopped before it starts runs only its exit handler', async () => {
    const run = await simulate(spec('shutdown: Stop'));
    expect(run.timeline).toEqual(['wf.onExit@0']);
    expect(run.status).toMatchObject({ phase: 'Failed', message: stopped });
  });

  test('a step that succeeded before the cancel reached it keeps its success', async () => {
    const run = (await begin(spec())).shutDown('Stop');
    run.send({ type: 'finished', node: run.node('wf[0].a').id, phase: 'Succeeded' }).finish();
    expect(run.phases).toMatchObject({ wf: 'Failed', 'wf[0].a': 'Succeeded' });
  });

  test('Stop ends a backoff at once', async () => {
    const run = await begin('{entrypoint: fail, retryStrategy: {backoff: {duration: 1h}}}');
    expect(run.until(2000).shutDown('Stop').status).toMatchObject({ phase: 'Failed', message: stopped });
  });

  test("the workflow's deadline fails what runs, and spares exit handlers", async () => {
    const run = await simulate(spec('activeDeadlineSeconds: 30'));
    expect(run.timeline).toEqual(['wf[0].a@0', 'wf[0].a.onExit@31', 'wf.onExit@32']);
    expect(run.node('wf[0].nap')).toMatchObject({ phase: 'Failed', message: 'Step exceeded its deadline' });
    expect(run.status).toMatchObject({ phase: 'Failed', message: 'Step exceeded its deadline' });
  });

  test('a deadline of zero has passed already', async () => {
    const run = await simulate('{entrypoint: ok, activeDeadlineSeconds: 0}');
    expect([run.status.phase, run.starts]).toEqual(['Failed', []]);
  });
});
