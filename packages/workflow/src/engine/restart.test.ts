import { expect, test } from 'vitest';
import { retried } from '../edits/retry.ts';
import { begin, simulate } from './simulation.fixture.ts';

test('a restart starts the running step again, with the same idempotency key and the stored output', async () => {
  const run = await begin(`
    templates:
      - name: main
        steps:
          - [{name: a, template: echo, arguments: {parameters: [{name: text, value: first}]}}]
          - - name: b
              template: echo
              arguments: {parameters: [{name: text, value: '{{steps.a.outputs.parameters.text}} {{workflow.duration}}'}]}`);
  run.until(1500).restart().finish();
  expect(run.timeline).toEqual(['wf[0].a@0', 'wf[1].b@1', 'wf[1].b@1.5']);
  expect(run.starts[1]?.idempotencyKey).toBe(`uid-1/${run.node('wf[1].b').id}/1`);
  expect(run.starts[2]).toEqual({ ...run.starts[1], at: 1500 });
});

test.each([
  ['a suspend', 'templates: [{name: main, suspend: {duration: 60}}]'],
  [
    "the workflow's deadline",
    '{activeDeadlineSeconds: 60, templates: [{name: main, suspend: {duration: 1h}}]}',
  ],
  ['a timeout', 'templates: [{name: main, timeout: 59s, resource: {action: get, manifest: hang}}]'],
  ['a backoff', '{entrypoint: fail, retryStrategy: {limit: 1, backoff: {duration: 58}}}'],
])('%s keeps counting, and ends less than a second late', async (_what, spec) => {
  const run = (await begin(spec)).until(20_000).restart().until(40_000).restart().finish();
  expect(run.now).toBe(60_999);
});

test('a step whose deadline passed while nothing ran is not started again', async () => {
  const run = await begin('{entrypoint: hang, onExit: ok, activeDeadlineSeconds: 10}');
  run.now = 60_000;
  expect(run.restart().finish().timeline).toEqual(['wf@0', 'wf.onExit@61']);
  expect(run.status).toMatchObject({ phase: 'Failed', message: 'Step exceeded its deadline' });
});

test('a finished workflow stays as it is', async () => {
  const run = await simulate('{entrypoint: fail, onExit: ok}');
  const before = run.engine.snapshot();
  expect(run.until(60_000).restart().shutDown('Terminate').engine.snapshot()).toEqual(before);
  expect(run.starts).toHaveLength(2);
});

test('a suspend that someone else marked Succeeded is over', async () => {
  const run = await begin(`
    templates:
      - {name: main, steps: [[{name: nap, template: nap}], [{name: b, template: ok}]]}
      - {name: nap, suspend: {duration: 1h}}`);
  const nap = run.node('wf[0].nap');
  run.restart((status) => ({
    ...status,
    nodes: { ...status.nodes, [nap.id]: { ...nap, phase: 'Succeeded' } },
  }));
  expect(run.finish().timeline).toEqual(['wf[1].b@0']);
});

test('after argo retry, only the dropped step runs, under a new idempotency key', async () => {
  const run = await simulate(
    'templates: [{name: main, dag: {tasks: [{name: A, template: ok}, {name: B, template: ok, depends: A}]}}]',
    ({ at }) => (at === 1000 ? { phase: 'Failed' } : undefined),
  );
  const [root, kept] = [run.node('wf'), run.node('wf.A')];
  run.restart(() => ({
    nodes: { wf: { ...root, phase: 'Running', finishedAt: undefined }, [kept.id]: { ...kept, children: [] } },
  }));
  expect(run.finish().tree).toEqual([
    'wf DAG Succeeded -> wf.A',
    'wf.A Pod Succeeded -> wf.B',
    'wf.B Pod Succeeded',
  ]);
  expect(run.timeline).toEqual(['wf.A@0', 'wf.B@1', 'wf.B@2']);
  expect(new Set(run.starts.map(({ idempotencyKey }) => idempotencyKey)).size).toBe(3);
});

test('an exit handler is told the same failures after a restart, and none of its own', async () => {
  const run = await begin(`
    onExit: report
    templates:
      - {name: main, steps: [[{name: b, template: fail}, {name: a, template: error}, {name: c, template: fail}]]}
      - name: report
        retryStrategy: {limit: 1, backoff: {duration: 0}}
        resource: {action: create, manifest: 'fail {{workflow.failures}}'}`);
  run.until(2500).restart().finish();
  expect(run.timeline.slice(3)).toEqual(['wf.onExit(0)@1', 'wf.onExit(1)@2', 'wf.onExit(1)@2.5']);
  expect(new Set(run.manifests.slice(3)).size).toBe(1);
});

const exporting = (name: string, text: string) => ({
  name,
  template: 'export',
  arguments: { parameters: [{ name: 'text', value: text }] },
});

/** The loop goes through a global output, which a later step changes. */
function loopOverGlobal(kind: string, before: string, after: string) {
  const members = [
    exporting('first', before),
    { name: 'loop', template: 'ok', withParam: '{{workflow.outputs.parameters.list}}' },
    exporting('second', after),
    { name: 'last', template: 'ok' },
  ];
  const tasks = members.map((member, index) => ({ ...member, depends: members[index - 1]?.name }));
  const main = kind === 'dag' ? { dag: { tasks } } : { steps: members.map((member) => [member]) };
  const exporter = {
    name: 'export',
    inputs: { parameters: [{ name: 'text' }] },
    resource: { action: 'create', manifest: '{{inputs.parameters.text}}' },
    outputs: { parameters: [{ name: 'text', globalName: 'list', valueFrom: { jsonPath: '{.text}' } }] },
  };
  return { templates: [{ name: 'main', ...main }, exporter] };
}

test.each(
  ['steps', 'dag'].flatMap((kind) => [
    [kind, '["a","b"]', '["c","d"]'],
    [kind, '["a"]', '["a","b"]'],
    [kind, '["a","b"]', '[]'],
    [kind, '["a","b"]', 'no list'],
    [kind, '[]', '["a"]'],
  ]),
)(
  'in %s, a loop over %s that has ended stays so when its list has become %s',
  async (kind, before, after) => {
    const spec = loopOverGlobal(kind, before, after);
    const undisturbed = await simulate(spec);
    const run = (await begin(spec)).until(undisturbed.now - 500).restart();
    expect(run.finish().tree.toSorted()).toEqual(undisturbed.tree.toSorted());
    expect(run.starts).toHaveLength(undisturbed.starts.length + 1);
  },
);

test.each(
  ['steps', 'dag'].flatMap((kind) =>
    ['["x"]', '["x","y","z","w"]', '[]', 'no list'].map((after) => [kind, after]),
  ),
)('in %s, a running loop keeps its items when its list has become %s', async (kind, after) => {
  const [, exporter] = loopOverGlobal(kind, '', '').templates;
  const first = exporting('first', '["a","b","c"]');
  const loop = { name: 'loop', template: 'work', withParam: '{{workflow.outputs.parameters.list}}' };
  const main =
    kind === 'dag'
      ? { dag: { tasks: [first, { ...loop, depends: 'first' }] } }
      : { steps: [[first], [loop]] };
  const work = { name: 'work', steps: [[exporting('change', after)], [{ name: 'rest', template: 'ok' }]] };
  const run = await begin({ templates: [{ name: 'main', parallelism: 1, ...main }, work, exporter] });
  run.until(2500).restart().finish();
  expect(run.status.phase).toBe('Succeeded');
  expect(run.nodes.flatMap(({ displayName }) => /^loop\(.*/.exec(displayName) ?? []).toSorted()).toEqual([
    'loop(0:a)',
    'loop(1:b)',
    'loop(2:c)',
  ]);
});

test('a retry with another parameter loops over the new list', async () => {
  const parameters = (value: string) => ({ parameters: [{ name: 'list', value }] });
  const echo = { template: 'echo', arguments: { parameters: [{ name: 'text', value: '{{item}}' }] } };
  const steps = [[{ name: 'a', ...echo, withParam: '{{=workflow.parameters.list}}' }]];
  const run = await simulate({ arguments: parameters('["fail"]'), templates: [{ name: 'main', steps }] });
  const { workflow } = retried(
    JSON.parse(JSON.stringify({ metadata: {}, spec: {}, status: run.status })),
    {},
    0,
  );
  run.amend({ arguments: parameters('["new"]') }).restart(() => Object(workflow.status));
  expect(run.finish().manifests).toEqual(['fail', 'new']);
});
