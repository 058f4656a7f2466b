import { expect, test } from 'vitest';
import { readFormat } from '../../spec/loops.ts';
import { begin, simulate } from '../simulation.fixture.ts';

const setMessage = (text: string) =>
  `template: echo, arguments: {parameters: [{name: text, value: ${JSON.stringify(text)}}]}`;
const inSteps = (...steps: string[]) =>
  `templates: [{name: main, steps: [${steps.map((step) => `[{${step}}]`).join()}]}]`;
const inDag = (...tasks: string[]) =>
  `templates: [{name: main, dag: {tasks: [${tasks.map((task) => `{${task}}`).join()}]}}]`;

test.for([
  [
    'withItems: [a(b), 1.5, true, [x, 2], null]',
    ['0:ab', '1:1.5', '2:true', '3:[x 2]', '4:null'],
    ['a(b)', '1.5', 'true', '["x",2]', 'null'],
  ],
  ["withItems: [{z: '{{workflow.name}}', a: {b: 1}}]", ['0:a:{"b":1},z:wf'], ['{"a":{"b":1},"z":"wf"}']],
  [`withParam: '[9007199254740993, "<"]'`, ['0:9007199254740993', '1:<'], ['9007199254740993', '<']],
  [
    `withParam: '[{"z": {"y": 1.0, "2": "<"}, "a": 1e3}, [{"b": 1, "a": 2}]]'`,
    ['0:a:1e3,z:{"y":1.0,"2":"<"}', '1:[{"b":1,"a":2}]'],
    ['{"a":1e3,"z":{"y":1.0,"2":"\\u003c"}}', '[{"b":1,"a":2}]'],
  ],
  ['withSequence: {count: 2}', ['0:0', '1:1'], ['0', '1']],
  ["withSequence: {start: 1, end: -1, format: 'n%02d'}", ['0:n01', '1:n00', '2:n-1'], ['n01', 'n00', 'n-1']],
] as const)('%s', async ([loop, labels, items]) => {
  const run = await simulate(inSteps(`name: a, ${setMessage('{{item}}')}, ${loop}`));
  expect([run.starts.map(({ name }) => name), run.manifests]).toEqual([
    labels.map((label) => `wf[0].a(${label})`),
    items,
  ]);
});

test.for([
  ['%03X', 255, '0FF'],
  ['%-4d|', 7, '7   |'],
  ['%+5d%%', 7, '   +7%'],
  ['%#x', 255, '0xff'],
  ['%c', 97, 'a'],
] as const)('the format %s writes %i as %s', ([format, value, text]) => {
  expect(readFormat(format)(value)).toBe(text);
});

test('a loop in steps has no node, and one in a DAG is a TaskGroup', async () => {
  const members = [
    `name: a, template: ok, withItems: [x, y], when: '{{item}} == x'`,
    'name: b, template: ok, withItems: []',
  ];
  expect((await simulate(inSteps(...members))).tree).toEqual([
    'wf Steps Succeeded -> wf[0]',
    'wf[0] StepGroup Succeeded -> wf[0].a(0:x) wf[0].a(1:true)',
    'wf[0].a(0:x) Pod Succeeded -> wf[1]',
    'wf[0].a(1:true) Skipped Skipped -> wf[1]',
    'wf[1] StepGroup Succeeded -> wf[1].b',
    'wf[1].b Skipped Skipped',
  ]);
  expect((await simulate(inDag(members[0] ?? '', `${members[1]}, depends: a`))).tree).toEqual([
    'wf DAG Succeeded -> wf.a',
    'wf.a TaskGroup Succeeded -> wf.a(0:x) wf.a(1:true)',
    'wf.a(0:x) Pod Succeeded -> wf.b',
    'wf.a(1:true) Skipped Skipped -> wf.b',
    'wf.b Skipped Skipped',
  ]);
});

test.for([
  ["[a, fail, '1']", '["a","1"] [{"text":"a"},{"text":"1"}]'],
  [`['{"k": 1}', '[2]']`, '[{"k":1},[2]] [{"text":"{\\"k\\": 1}"},{"text":"[2]"}]'],
  ['[]', '[] []'],
] as const)(
  'the outputs of %s are gathered in order, over those that succeeded',
  async ([items, gathered]) => {
    const run = await simulate(
      inSteps(
        `name: a, ${setMessage('{{item}}')}, withItems: ${items}, continueOn: {failed: true}`,
        `name: b, ${setMessage('{{steps.a.outputs.parameters.text}} {{steps.a.outputs.parameters}}')}`,
      ),
      ({ name }) => ({ takes: name.includes('(0') ? 5000 : 1000 }),
    );
    expect(run.manifests.at(-1)).toBe(gathered);
  },
);

test('results are gathered as JSON where they are JSON, and as text otherwise', async () => {
  const spec = inSteps(
    "name: a, inline: {script: {image: i, source: '{{item}}'}}, withItems: ['{\"k\":1}', plain, '2']",
    `name: b, ${setMessage('{{steps.a.outputs.result}}')}`,
  );
  const run = await simulate(spec, ({ step }) => ({ result: step.result ? step.source : undefined }));
  expect(run.manifests.at(-1)).toBe('[{"k":1},"plain",2]');
});

test("an item from a step's output is never searched for tags", async () => {
  const spec = inSteps(
    `name: a, ${setMessage('x')}`,
    `name: b, ${setMessage("{{item.k}} {{=item.k + '!'}}")}, withParam: '{{steps.a.outputs.parameters.text}}'`,
  );
  const run = await simulate(spec, ({ name }) =>
    name.endsWith('.a') ? { outputs: { text: '[{"k": "{{workflow.name}}"}]' } } : undefined,
  );
  expect(run.manifests.at(-1)).toBe('{{workflow.name}} {{workflow.name}}!');
});

test('a list that is none ends its own node in Error, unless `when` rules the step out', async () => {
  const loop = "template: ok, withParam: '{{tasks.a.outputs.parameters.text}}', depends: a";
  const run = await simulate(
    inDag(`name: a, ${setMessage('words')}`, `name: b, ${loop}`, `name: c, ${loop}, when: 'false'`),
  );
  expect([run.node('wf.b'), run.node('wf.c')]).toMatchObject([
    { phase: 'Error', message: expect.stringContaining('JSON list') },
    { phase: 'Skipped' },
  ]);
});

test('AnySucceeded and AllFailed look at the items', async () => {
  const after = (name: string, depends: string) => `name: ${name}, template: ok, depends: ${depends}`;
  const run = await simulate(
    inDag(
      `name: a, ${setMessage('{{item}}')}, withItems: [ok, fail]`,
      after('any', 'a.AnySucceeded'),
      after('all', 'a.AllFailed'),
      after('plain', 'a'),
    ),
  );
  expect(run.phases).toMatchObject({
    'wf.a': 'Failed',
    'wf.any': 'Succeeded',
    'wf.all': 'Omitted',
    'wf.plain': 'Omitted',
  });
});

test('a template calls itself until `when` says no, and takes its output from the branch that ran', async () => {
  const run = await simulate(`
    arguments: {parameters: [{name: left, value: 2}]}
    templates:
      - name: main
        inputs: {parameters: [{name: left}]}
        steps:
          - - {name: again, template: main, when: '{{inputs.parameters.left}} > 0', arguments: {parameters: [{name: left, value: '{{=asInt(inputs.parameters.left) - 1}}'}]}}
        outputs:
          parameters:
            - {name: path, valueFrom: {expression: "inputs.parameters.left + (steps.again.outputs.parameters.path ?? '.')"}}`);
  expect(run.node('wf').outputs?.parameters).toMatchObject([{ value: '210.' }]);
  expect(run.node('wf[0].again[0].again[0].again')).toMatchObject({
    phase: 'Skipped',
    message: "when '0 > 0' evaluated false",
  });
});

test('only the targets and their ancestors run, and decide', async () => {
  const run = await simulate(`
    arguments: {parameters: [{name: goal, value: b}]}
    templates:
      - name: main
        dag: {target: '{{workflow.parameters.goal}}', tasks: [{name: a, template: ok}, {name: b, template: ok, depends: a}, {name: c, template: fail, depends: b}]}`);
  expect(run.phases).toEqual({ wf: 'Succeeded', 'wf.a': 'Succeeded', 'wf.b': 'Succeeded' });
});

test("a template's failFast starts nothing more, and lets what runs finish", async () => {
  const spec = `templates: [{name: main, failFast: true, parallelism: 2, steps: [[{name: a, ${setMessage('{{item}}')}, withItems: [fail, slow, late]}]]}]`;
  const run = await simulate(spec, ({ step }) => (step.manifest === 'slow' ? { takes: 5000 } : undefined));
  expect([run.manifests, run.now, run.status.message]).toEqual([
    ['fail', 'slow'],
    5000,
    expect.stringContaining('failFast'),
  ]);
});

test('nested loops past the limit fail before their items are made, and the exit handler runs', async () => {
  const run = await simulate(`
    onExit: ok
    templates:
      - {name: main, steps: [[{name: a, template: inner, withSequence: {count: '100'}}]]}
      - {name: inner, steps: [[{name: b, template: ok, withSequence: {count: '50000'}}]]}`);
  expect(run.status).toMatchObject({ phase: 'Failed', message: expect.stringContaining('100000 items') });
  expect(run.starts.map(({ name }) => name)).toEqual(['wf.onExit']);
});

const largeLoop = `
  arguments: {parameters: [{name: text, value: ${'x'.repeat(2 ** 18 - 3)}}]}
  templates:
    - {name: main, steps: [[{name: a, template: put, withSequence: {count: '600'}}]]}
    - {name: put, resource: {action: create, manifest: 'ok {{workflow.parameters.text}}'}}`;

test('steps with large manifests wait, in order, until the running ones have made room', async () => {
  const run = await simulate(largeLoop);
  expect(run.status.phase).toBe('Succeeded');
  expect(run.timeline).toEqual(
    Array.from({ length: 600 }, (_, index) => `wf[0].a(${index}:${index})@${Math.floor(index / 256)}`),
  );
});

test('a stop also ends the wait for room', async () => {
  const run = (await begin(largeLoop)).shutDown('Stop').finish();
  expect([run.status.phase, run.starts.length]).toEqual(['Failed', 256]);
});

test('the members of an item, and aggregated results, keep the order of their keys', async () => {
  const spec = inSteps(
    `name: a, inline: {script: {image: i, source: '{{item.k}}'}}, withParam: '[{"k": {"z": 1, "1": "<"}}]'`,
    `name: b, ${setMessage('{{steps.a.outputs.result}}')}`,
  );
  const run = await simulate(spec, ({ step }) => ({ result: step.result ? step.source : undefined }));
  expect(run.starts[0]?.step).toMatchObject({ source: '{"z":1,"1":"<"}' });
  expect(run.manifests.at(-1)).toBe('[{"z":1,"1":"\\u003c"}]');
});
