import { expect, test } from 'vitest';
import { nodeHash } from '../../status/node-id.ts';
import { begin, simulate } from '../simulation.fixture.ts';

const setMessage = '{name: say, container: {image: app}}';
const echo = (text: string) => `template: echo, arguments: {parameters: [{name: text, value: '${text}'}]}`;

test('a container step has its tags filled, and passes on its result, exit code and files', async () => {
  const run = await simulate(
    `templates:
      - name: main
        steps:
          - [{name: a, template: script, continueOn: {failed: true}}]
          - [{name: b, ${echo('{{steps.a.outputs.result}} {{steps.a.exitCode}} {{steps.a.outputs.parameters.f}}')}}]
      - name: script
        script: {image: '{{workflow.name}}', source: 'touch {{outputs.parameters.f.path}}'}
        outputs: {parameters: [{name: f, valueFrom: {path: '/{{workflow.name}}', default: ''}}]}`,
    ({ step }) =>
      step.containers && { phase: 'Failed', result: 'said', exitCode: '3', outputs: { f: 'kept' } },
  );
  expect(run.starts[0]?.step).toEqual({
    kind: 'container',
    containers: [{ name: 'main', spec: { image: 'wf' }, dependencies: [] }],
    source: 'touch /wf',
    result: true,
    files: [{ name: 'f', path: '/wf', default: '' }],
  });
  expect(run.manifests[1]).toBe('said 3 kept');
});

test.each([
  ['nothing', 'steps: [[{name: a, template: say}]]', [false]],
  [
    'a later step',
    `steps: [[{name: a, template: say}, {name: aa, template: say}], [{name: b, ${echo('{{ steps.aa.outputs.result }}')}}]]`,
    [false, true],
  ],
  [
    'a task',
    `dag: {tasks: [{name: a-1, template: say}, {name: b, depends: a-1, ${echo('{{tasks.a-1.outputs.result}}')}}]}`,
    [true],
  ],
  [
    'an output',
    `steps: [[{name: a, template: say}]], outputs: {parameters: [{name: o, valueFrom: {parameter: '{{steps.a.outputs.result}}'}}]}`,
    [true],
  ],
])('a result is captured as far as it is used by %s', async (_, main, captured) => {
  const run = await simulate(`templates: [{name: main, ${main}}, ${setMessage}]`, () => ({ result: 'x' }));
  expect(run.starts.filter(({ step }) => step.containers).map(({ step }) => step.result)).toEqual(captured);
  expect(run.status.phase).toBe('Succeeded');
});

test("each attempt has a pod of its own, under Argo's name for it", async () => {
  const run = await simulate(
    `templates:
      - {name: main, steps: [[{name: a, template: say}]]}
      - {name: say, retryStrategy: {limit: 1}, container: {image: app, args: ['{{pod.name}}']}}`,
    () => ({ phase: 'Failed' }),
  );
  const names = ['wf[0].a(0)', 'wf[0].a(1)'].map((name) => `wf-say-${nodeHash(name)}`);
  expect(run.starts.map(({ pod }) => pod.name)).toEqual(names);
  expect(run.starts.flatMap(({ step }) => step.containers?.[0].spec.args)).toEqual(names);
});

test("a root that is a pod has the workflow's name, and is Pending until its pod runs", async () => {
  const run = await begin('templates: [{name: main, container: {image: app}}]');
  expect([run.starts[0]?.pod.name, run.node('wf').phase]).toEqual(['wf', 'Pending']);
  run.send({ type: 'running', node: 'wf', host: 'n1' });
  expect(run.node('wf')).toMatchObject({ type: 'Pod', phase: 'Running', hostNodeName: 'n1' });
});

test('a step is placed by its own template, else by the one around it, else by the spec', async () => {
  const run = await simulate(`
    nodeSelector: {by: spec}
    tolerations: [{key: spec}]
    templates:
      - {name: main, nodeSelector: {by: parent}, steps: [[{name: a, template: say}, {name: b, template: own}]]}
      - {name: own, nodeSelector: {by: own}, container: {image: app}}
      - ${setMessage}`);
  expect(run.starts.map(({ pod }) => pod.spec)).toMatchObject([
    { nodeSelector: { by: 'parent' }, tolerations: [{ key: 'spec' }] },
    { nodeSelector: { by: 'own' } },
  ]);
});
