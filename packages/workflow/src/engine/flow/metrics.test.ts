import { expect, test } from 'vitest';
import { documentOf, read } from '../../workflow.fixture.ts';
import { begin, simulate, type Simulation } from '../simulation.fixture.ts';

const samplesIn = ({ measured }: Simulation) => measured.flatMap(({ samples }) => samples);
const metrics = (fields: string) => `metrics: {prometheus: [{name: m, help: Help, ${fields}}]}`;
const step = (manifest: string, more: string) =>
  `{name: main, resource: {action: create, manifest: ${manifest}}, ${more}}`;

test('a template is measured once, with its outcome, whatever restarts there are', async () => {
  const run = await begin(`
    templates:
      - {name: main, steps: [[{name: a, template: it}], [{name: b, template: ok}]]}
      - name: it
        resource: {action: create, manifest: '42'}
        outputs: {parameters: [{name: it, valueFrom: {jsonPath: '{.n}'}}]}
        ${metrics("labels: [{key: is, value: '{{status}} in {{workflow.name}}'}], gauge: {value: '{{outputs.parameters.it}}', operation: Sub}")}`);
  run.restart().until(1500).restart().finish().restart();
  expect(samplesIn(run)).toEqual([
    {
      name: 'm',
      help: 'Help',
      labels: { is: 'Succeeded in wf' },
      type: 'gauge',
      value: -42,
      operation: 'Add',
    },
  ]);
});

test('each attempt is measured, if its condition holds', async () => {
  const counted = metrics(
    "when: '{{status}} == Failed', labels: [{key: try, value: '{{retries}}'}], counter: {value: 1}",
  );
  const run = await simulate(`templates: [${step('fail', `retryStrategy: {limit: 1}, ${counted}`)}]`);
  expect(samplesIn(run).map(({ labels }) => labels.try)).toEqual(['0', '1']);
});

test("a workflow's realtime gauge runs from its start, and ends at its duration", async () => {
  const gauge = metrics(
    "labels: [{key: is, value: '{{workflow.status}}'}], gauge: {realtime: true, value: '{{workflow.duration}}'}",
  );
  const run = await simulate(`{${gauge}, templates: [${step('fail', '')}]}`);
  expect(samplesIn(run)).toMatchObject([
    { since: Date.parse(run.status.startedAt ?? ''), labels: { is: 'Running' } },
    { value: 1, labels: { is: 'Failed' } },
  ]);
});

test.for([
  ["counter: {value: '{{workflow.name}}'}", 'not a number'],
  ['counter: {value: -1}', 'cannot go down'],
  ["labels: [{key: 'a b', value: c}], counter: {value: 1}", 'not a valid name'],
  ['labels: [{key: le, value: c}], histogram: {value: 1}', 'reserved'],
  ["gauge: {realtime: true, value: '1'}", 'can show only'],
  ["counter: {value: '{{outputs.parameters.none}}'}", 'outputs.parameters.none'],
])('%s is reported, and fails nothing', async ([fields = '', problem = '']) => {
  const run = await simulate(`templates: [${step('ok', metrics(fields))}]`);
  expect(run.status.phase).toBe('Succeeded');
  expect(run.measured.flatMap(({ problems }) => problems)).toEqual([expect.stringContaining(problem)]);
});

test('a step that ended while no engine ran is measured by its own end', async () => {
  const finishedAt = Date.parse('2024-03-05T15:00:04Z');
  const run = await simulate(`templates: [${step('ok', metrics("gauge: {value: '{{duration}}'}"))}]`, () => ({
    takes: 60_000,
    finishedAt,
  }));
  expect(samplesIn(run)).toMatchObject([{ value: 4 }]);
  expect(run.node('wf').finishedAt).toBe('2024-03-05T15:00:04Z');
});

test('a Suspend node that someone resumes is measured once', async () => {
  const run = await begin(
    `templates: [{name: main, steps: [[{name: a, template: gate}], [{name: b, template: hang}]]}, {name: gate, suspend: {}, ${metrics('counter: {value: 1}')}}]`,
  );
  const gate = { ...run.node('wf[0].a'), phase: 'Succeeded', finishedAt: run.status.startedAt } as const;
  run.restart((status) => ({
    ...status,
    nodes: { ...status.nodes, [gate.id]: gate },
    endedElsewhere: [gate.id],
  }));
  run.restart();
  expect(samplesIn(run)).toMatchObject([{ type: 'counter', value: 1 }]);
});

test("a metric's own variables are no mistake", async () => {
  const given = metrics(
    "labels: [{key: is, value: '{{status}}'}], gauge: {value: '{{resourcesDuration.cpu}}'}",
  );
  expect((await read(documentOf(`templates: [${step('ok', given)}]`))).problems).toEqual([]);
});

test('a mistake in a metric is a warning', async () => {
  const { errors, warnings } = await read(
    documentOf(`templates: [${step('ok', metrics('counter: {value: many}'))}]`),
  );
  expect([errors, warnings]).toEqual([
    [],
    [expect.stringContaining('counter.value: its value is not a number')],
  ]);
});

test('resourcesDuration adds up over attempts, templates and the workflow, across a restart', async () => {
  const run = await begin(
    `templates:
      - {name: main, steps: [[{name: a, template: twice, continueOn: {failed: true}}], [{name: b, template: ok}]]}
      - {name: twice, retryStrategy: {limit: 1}, steps: [[{name: c, template: fail}]]}`,
    () => ({ resourcesDuration: { cpu: 2 } }),
  );
  run.until(1500).restart().finish();
  expect(
    ['wf[0].a(0)', 'wf[0].a', 'wf[1].b', 'wf'].map((name) => run.node(name).resourcesDuration?.cpu),
  ).toEqual([2, 4, 2, 6]);
  expect(run.status.resourcesDuration).toEqual({ cpu: 6 });
});
