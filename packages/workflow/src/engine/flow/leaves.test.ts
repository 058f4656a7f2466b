import { expect, test } from 'vitest';
import { begin, simulate } from '../simulation.fixture.ts';

test('a resource step is handed every field, filled', async () => {
  const run = await simulate(`
    arguments: {parameters: [{name: verb, value: patch}]}
    templates:
      - name: main
        resource:
          action: '{{workflow.parameters.verb}}'
          manifest: 'name: {{workflow.name}}'
          flags: [-n, '{{workflow.namespace}}']
          mergeStrategy: merge
          setOwnerReference: true
          successCondition: 'a == {{workflow.name}}'
          failureCondition: 'b == {{workflow.name}}'
        outputs:
          parameters:
            - {name: path, valueFrom: {jsonPath: '{.{{workflow.name}}}', default: ''}}
            - {name: fixed, value: 7}
            - {name: jq, valueFrom: {jqFilter: .a, default: 0}}`);
  expect(run.starts[0]?.step).toEqual({
    kind: 'resource',
    action: 'patch',
    manifest: 'name: wf',
    flags: ['-n', 'apps'],
    mergeStrategy: 'merge',
    setOwnerReference: true,
    successCondition: 'a == wf',
    failureCondition: 'b == wf',
    outputs: [
      { name: 'path', jsonPath: '{.wf}', default: '' },
      { name: 'jq', jqFilter: '.a', default: '0' },
    ],
  });
  expect(run.node('wf').outputs?.parameters?.map(({ value }) => value)).toEqual([
    'name: wf',
    '7',
    'name: wf',
  ]);
});

test.each([
  ['timeout: 1m30s', 90_000],
  ['activeDeadlineSeconds: 20', 20_000],
  ["activeDeadlineSeconds: '{{inputs.parameters.limit}}'", 7000],
  ['timeout: 5s, activeDeadlineSeconds: 20', 5000],
])('%s fails a step and says what it waited for', async (limit, at) => {
  const run = await begin(`
    templates:
      - {name: main, ${limit}, inputs: {parameters: [{name: limit, value: 7}]}, resource: {action: get, manifest: hang}}`);
  run.send({ type: 'progress', node: 'wf', message: 'waiting for Ready' }).finish();
  expect(run.cancels).toEqual([{ name: 'wf', at, reason: 'Step exceeded its deadline' }]);
  expect(run.status).toMatchObject({
    phase: 'Failed',
    message: 'Step exceeded its deadline; waiting for Ready',
  });
});

test('each attempt has a timeout of its own', async () => {
  const run = await simulate(
    'templates: [{name: main, timeout: 5s, retryStrategy: {limit: 1, backoff: {duration: 4}}, resource: {action: get, manifest: hang}}]',
  );
  expect(run.cancels.map(({ at }) => at)).toEqual([5000, 15_000]);
});

test('a step that ends in time leaves no alarm behind', async () => {
  const run = await simulate(
    '{activeDeadlineSeconds: 99, templates: [{name: main, timeout: 1h, resource: {action: get, manifest: ok}}]}',
  );
  expect(run.now).toBe(1000);
});

test.each([
  ['20', 20_000],
  ["'20'", 20_000],
  ['1m500ms', 60_500],
  ['0', 0],
])('suspend for %s', async (duration, milliseconds) => {
  const run = await simulate(`templates: [{name: main, suspend: {duration: ${duration}}}]`);
  expect([run.now, run.tree]).toEqual([milliseconds, ['wf Suspend Succeeded']]);
});

test('a duration that turns out wrong is an error of its node', async () => {
  const run = await simulate("templates: [{name: main, suspend: {duration: '{{workflow.name}}'}}]");
  expect(run.status).toMatchObject({
    phase: 'Error',
    message: expect.stringContaining("'wf' is not a duration"),
  });
});

test.each([false, true])(
  'a timeout counts from when the step has its lock (restart: %s)',
  async (restarts) => {
    const run = await begin(
      `
    templates:
      - {name: main, steps: [[{name: a, template: locked}, {name: b, template: locked}]]}
      - {name: locked, timeout: 10s, synchronization: {mutexes: [{name: m}]}, resource: {action: create, manifest: x}}`,
      ({ name }) => ({ takes: name.endsWith('a') ? 8000 : Infinity }),
    );
    run.until(9000);
    if (restarts) run.restart();
    expect(run.finish().cancels).toEqual([
      { name: 'wf[0].b', at: restarts ? 18_999 : 18_000, reason: 'Step exceeded its deadline' },
    ]);
  },
);

test("what a stopping step waits for is shown, and is not in the step's last message", async () => {
  const run = await begin('templates: [{name: main, resource: {action: create, manifest: hang}}]');
  run.send({ type: 'progress', node: 'wf', message: 'not ready' }).shutDown('Stop');
  expect(run.send({ type: 'stopping', node: 'wf', host: 'a' }).node('wf').message).toBe(
    'not ready; waiting for its pod to stop on the node a',
  );
  expect(run.restart().finish().node('wf').message).toBe("Stopped with strategy 'Stop'; not ready");
});

test("a workflow's volume may name the output of a step beside the one that mounts it", async () => {
  const run = await simulate(`
    volumes: [{name: settings, configMap: {name: '{{steps.find.outputs.parameters.text}}'}}]
    templates:
      - name: main
        steps:
          - [{name: find, template: echo, arguments: {parameters: [{name: text, value: found}]}}]
          - [{name: use, template: use}]
      - {name: use, container: {image: a, volumeMounts: [{name: settings, mountPath: /a}]}}`);
  expect(run.starts[1]?.pod.volumes).toEqual([{ name: 'settings', configMap: { name: 'found' } }]);
});

test('the exit hook of a failed step runs, though the step left no output', async () => {
  const run = await simulate(`
    templates:
      - name: main
        steps:
          - - name: it
              template: echo
              arguments: {parameters: [{name: text, value: fail}]}
              hooks: {exit: {template: echo, arguments: {parameters: [{name: text, value: 'got [{{steps.it.outputs.parameters.text}}]'}]}}}`);
  expect(run.manifests).toEqual(['fail', 'got []']);
});
