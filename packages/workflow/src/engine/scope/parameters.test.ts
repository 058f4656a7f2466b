import { describe, expect, test } from 'vitest';
import { simulate } from '../simulation.fixture.ts';

const echo = (name: string, value: string, more = '') =>
  `{name: ${name}, template: echo, arguments: {parameters: [{name: text, value: '${value}'}]}, ${more}}`;

test.each([
  ['{{workflow.name}} {{ workflow.namespace }} {{workflow.uid}}', 'wf apps uid-1'],
  ['{{workflow.mainEntrypoint}} {{workflow.serviceAccountName}} {{workflow.priority}}', 'main deployer 3'],
  ['{{workflow.status}} {{workflow.duration}}', 'Running 1.000000'],
  ['{{workflow.labels.team}} {{workflow.annotations.example.com/owner}}', 'blue ada'],
  ['{{workflow.labels.json}}', '{"team":"blue"}'],
  ['{{workflow.creationTimestamp}} {{workflow.creationTimestamp.s}}', '2024-03-05T14:07:09Z 1709647629'],
  [
    '{{workflow.creationTimestamp.Y}}{{workflow.creationTimestamp.m}}{{workflow.creationTimestamp.d}}',
    '20240305',
  ],
  [
    '{{workflow.creationTimestamp.a}} {{workflow.creationTimestamp.I}}{{workflow.creationTimestamp.p}}',
    'Tue 02PM',
  ],
  ['{{workflow.parameters.size}} {{workflow.parameters.flag}}', '9007199254740993 true'],
  ['{{workflow.parameters.{{workflow.parameters.which}}}}', 'wf-copy'],
  ['{{inputs.parameters}}', '[{"name":"flag","default":"off","value":"true","description":"a \\u003c b"}]'],
  ['{{node.name}} {{steps.name}}', 'wf b'],
  ['{{steps.a.id}} {{steps.a.status}} {{steps.a.exitCode}}', 'wf-3986212215 Succeeded 0'],
  ['{{steps.a.startedAt}} {{steps.a.finishedAt}}', '2024-03-05T15:00:00Z 2024-03-05T15:00:01Z'],
  [
    '{{ .Values.x }} {{item}} {{retries}} {{constructor}}',
    '{{ .Values.x }} {{item}} {{retries}} {{constructor}}',
  ],
])('%s is %s', async (text, filled) => {
  const run = await simulate(`
    serviceAccountName: deployer
    priority: 3
    arguments:
      parameters:
        - {name: size, value: 9007199254740993}
        - {name: flag, value: yes}
        - {name: which, value: copy}
        - {name: copy, value: '{{workflow.name}}-copy'}
    templates:
      - name: main
        inputs: {parameters: [{name: flag, default: 'off', description: a < b}]}
        steps: [[{name: a, template: ok}], [${echo('b', text)}]]`);
  expect(run.manifests[1]).toBe(filled);
});

test('workflow.parameters lists the arguments as they were declared', async () => {
  const run = await simulate(`
    arguments: {parameters: [{name: env, value: dev, enum: [dev, prod]}]}
    templates: [{name: main, resource: {action: create, manifest: '{{workflow.parameters}}'}}]`);
  expect(run.manifests).toEqual(['[{"name":"env","value":"dev","enum":["dev","prod"]}]']);
});

test('an input takes the argument, else its value, else its default', async () => {
  const run = await simulate(`
    arguments: {parameters: [{name: c, value: reaches only the entrypoint}]}
    templates:
      - {name: main, steps: [[{name: s, template: show, arguments: {parameters: [{name: a, value: ''}]}}]]}
      - name: show
        inputs:
          parameters:
            - {name: a, value: value, default: default}
            - {name: b, value: value, default: default}
            - {name: c, default: 'after {{inputs.parameters.b}}'}
        resource: {action: create, manifest: '{{inputs.parameters.a}}|{{inputs.parameters.b}}|{{inputs.parameters.c}}'}`);
  expect(run.manifests).toEqual(['|value|after value']);
});

describe("a step's output", () => {
  const relay = `
    templates:
      - name: main
        steps:
          - [{name: inner, template: inner}]
          - [${echo('copy', '{{steps.inner.outputs.parameters.out}}')}]
          - [{name: use, template: use, arguments: {parameters: [{name: text, value: '{{steps.copy.outputs.parameters.text}}'}]}}]
      - name: inner
        dag: {tasks: [${echo('source', 'source')}]}
        outputs:
          parameters:
            - {name: out, globalName: shared, valueFrom: {parameter: '{{tasks.source.outputs.parameters.text}}'}}
      - name: use
        inputs: {parameters: [{name: text}]}
        resource:
          action: get
          manifest: '{{ {{inputs.parameters.text}} }}'
          flags: ['{{inputs.parameters.text}}', '{{workflow.outputs.parameters.shared}}']`;

  test.each([
    '{{workflow.name}}',
    '{{inputs.parameters.text}} {{steps.none.id}} {{= 1 + 1}}',
    'workflow.name',
    '", "action": "delete", "x": "',
    "a\nb\\n\u001b é 🧗 $& $' }} {{",
    '',
  ])('%j arrives as it is', async (text) => {
    const run = await simulate(relay, ({ name }) =>
      name.endsWith('source') ? { outputs: { text } } : undefined,
    );
    expect(run.starts.at(-1)?.step).toEqual({
      kind: 'resource',
      action: 'get',
      manifest: `{{ ${text} }}`,
      flags: [text, text],
      outputs: [],
    });
    expect(run.status.outputs).toEqual({ parameters: [{ name: 'shared', value: text }] });
  });

  test('is kept when the step fails', async () => {
    const run = await simulate(
      `
      templates:
        - name: main
          resource: {action: create, manifest: fail}
          outputs: {parameters: [{name: why, globalName: why, valueFrom: {jsonPath: '{.why}'}}]}`,
      () => ({ outputs: { why: 'out of clay' } }),
    );
    expect(run.status).toMatchObject({
      phase: 'Failed',
      outputs: { parameters: [{ value: 'out of clay' }] },
    });
  });
});

describe('an output that was never given', () => {
  const spec = (producer: string, consumer: string, value: string) => `
    templates:
      - name: main
        dag:
          tasks:
            - {name: first, template: ok}
            - {name: A, template: producer, depends: first.Failed}
            - {name: B, template: consumer, depends: A.Omitted, arguments: {parameters: [{name: in, value: '${value}'}]}}
      - name: producer
        resource: {action: get, manifest: ok}
        outputs: {parameters: [{name: out, valueFrom: {jsonPath: '{.a}', ${producer}}}]}
      - name: consumer
        inputs: {parameters: [{name: in, ${consumer}}]}
        resource: {action: get, manifest: 'got {{inputs.parameters.in}}'}`;
  const tag = '{{tasks.A.outputs.parameters.out}}';

  test.each([
    ['default: theirs', 'default: ours', 'got theirs'],
    ["default: ''", 'default: ours', 'got '],
    ['', 'default: ours', 'got ours'],
  ])('producer {%s} and consumer {%s}: %s', async (producer, consumer, manifest) => {
    expect((await simulate(spec(producer, consumer, tag))).manifests.at(-1)).toBe(manifest);
  });

  test.each([
    ['', tag],
    ['default: ours', `not only ${tag}`],
  ])('consumer {%s} of %s is an error', async (consumer, value) => {
    expect((await simulate(spec('', consumer, value))).node('wf.B')).toMatchObject({
      type: 'Skipped',
      phase: 'Error',
      message: expect.stringContaining(`failed to resolve ${tag}`),
    });
  });

  const collecting = (fallback: string) => `
    templates:
      - name: main
        steps: [[${echo('a', 'fail', 'continueOn: {failed: true}')}]]
        outputs: {parameters: [{name: out, valueFrom: {parameter: '{{steps.a.outputs.parameters.text}}', ${fallback}}}]}`;

  test("gives way to the default of a template's output", async () => {
    const run = await simulate(collecting('default: none'));
    expect(run.node('wf').outputs).toEqual({ parameters: [{ name: 'out', value: 'none' }] });
  });

  test('otherwise makes that template an error, which keeps its ends', async () => {
    const run = await simulate(collecting(''));
    expect(run.node('wf')).toMatchObject({ phase: 'Error', outboundNodes: [run.node('wf[0].a').id] });
  });
});

test.each([
  ['constructor', '__proto__'],
  ['toString', 'constructor'],
  ['hasOwnProperty', 'valueOf'],
])('%s and %s are names like any other', async (name, parameter) => {
  const run = await simulate(`
    arguments: {parameters: [{name: ${parameter}, value: v}]}
    templates:
      - name: main
        dag:
          tasks:
            - name: ${name}
              template: ${name}
              arguments: {parameters: [{name: ${parameter}, value: '{{workflow.parameters.${parameter}}}'}]}
            - ${echo('B', `{{tasks.${name}.outputs.parameters.${parameter}}} {{workflow.outputs.parameters.${parameter}}}`, `depends: ${name}`)}
      - name: ${name}
        inputs: {parameters: [{name: ${parameter}}]}
        resource: {action: get, manifest: '{{inputs.parameters.${parameter}}}'}
        outputs: {parameters: [{name: ${parameter}, globalName: ${parameter}, valueFrom: {jqFilter: .}}]}`);
  expect(run.manifests).toEqual(['v', 'v v']);
});
