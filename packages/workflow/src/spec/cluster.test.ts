import { objectAt } from '@belay/core';
import { expect, test } from 'vitest';
import { Engine } from '../engine/engine.ts';
import { begin, simulate, Simulation } from '../engine/simulation.fixture.ts';
import { clusterOf } from '../status/cluster.ts';
import { clusterOfStep } from '../templates/kinds.ts';
import { documentOf, read, validWorkflow, yaml } from '../workflow.fixture.ts';

const clustersIn = ({ starts }: Simulation) =>
  Object.fromEntries(starts.map(({ name, step }) => [name, clusterOfStep(step) ?? 'own']));

const nested = `
  onExit: ok
  templates:
    - name: main
      steps:
        - - {name: here, template: ok}
          - name: each
            template: region
            arguments: {parameters: [{name: to, value: '{{item}}'}]}
            withItems: [east, west]
            onExit: ok
    - name: region
      annotations: {belay/cluster: '{{inputs.parameters.to}}'}
      inputs: {parameters: [{name: to}]}
      retryStrategy: {limit: 1}
      dag:
        tasks:
          - {name: helm, inline: {plugin: {helm: {}}}, hooks: {exit: {template: ok}}}
          - {name: shared, depends: helm, templateRef: {name: library, template: outer}}
          - {name: pinned, depends: shared, template: pinned}
          - {name: pod, inline: {container: {image: busybox}}}
    - {name: pinned, metadata: {annotations: {belay/cluster: hub}}, resource: {action: get, manifest: ok}}
`;
const library = objectAt(
  yaml(`
    spec:
      templates:
        - {name: outer, steps: [[{name: inner, template: inner}]]}
        - {name: inner, resource: {action: create, manifest: ok}}
  `),
);

test('a cluster is handed down through steps, DAGs, retries, hooks and templateRefs, whenever a restart comes', async () => {
  const workflow = await validWorkflow(nested, { find: async () => library });
  const under = (item: string, cluster: string) => ({
    [`wf[0].each(${item})(0).helm`]: cluster,
    [`wf[0].each(${item})(0).helm.onExit`]: cluster,
    [`wf[0].each(${item})(0).shared[0].inner`]: cluster,
    [`wf[0].each(${item})(0).pinned`]: 'hub',
    [`wf[0].each(${item})(0).pod`]: 'own',
    [`wf[0].each(${item}).onExit`]: 'own',
  });
  for (let events = 0, more = true; more; events++) {
    const run = new Simulation(workflow, () => ({ outputs: { revision: '1', status: 'deployed' } }));
    for (let count = 0; count < events; count++) more = run.next();
    run.restart().finish();
    expect(run.status.phase).toBe('Succeeded');
    expect(clustersIn(run)).toEqual({
      'wf[0].here': 'own',
      'wf.onExit': 'own',
      ...under('0:east', 'east'),
      ...under('1:west', 'west'),
    });
  }
});

const oneStep = (cluster: string, fields = 'resource: {action: create, manifest: hang}') =>
  `templates: [{name: main, annotations: {belay/cluster: "${cluster}"}, ${fields}}]`;

test('a step stays in the cluster that it began in, and its inputs do not list that', async () => {
  const fields =
    "inputs: {parameters: [{name: a, value: b}]}, resource: {action: create, manifest: 'hang {{inputs.parameters}}'}";
  const run = await begin(oneStep("{{='east'}}", fields));
  const changed = await validWorkflow(oneStep("{{='west'}}", fields));
  const { effects } = new Engine(changed, run.status, 0).apply({ type: 'tick' }, 0);
  expect(effects).toMatchObject([{ step: { cluster: 'east', manifest: 'hang [{"name":"a","value":"b"}]' } }]);
});

test('a step that was begun without the annotation is not carried on anywhere', async () => {
  const run = await begin('templates: [{name: main, resource: {action: create, manifest: hang}}]');
  const engine = new Engine(await validWorkflow(oneStep('west')), run.status, 0);
  expect(engine.apply({ type: 'tick' }, 0).effects).toEqual([]);
  expect(engine.snapshot().status.message).toContain('cannot move to the cluster west');
});

test('a retry with another parameter does not go on in the cluster of the old one', async () => {
  const specOf = (to: string) => `
    arguments: {parameters: [{name: to, value: ${to}}]}
    ${oneStep('{{workflow.parameters.to}}', 'steps: [[{name: a, template: hang}]]')}`;
  const { status } = await begin(specOf('east'));
  const changed = await validWorkflow(specOf('west'));
  const metadata = { ...changed.metadata, annotations: { 'belay/attempt': '1' } };
  const engine = new Engine({ ...changed, metadata }, { ...status, phase: undefined }, 0);
  expect(engine.apply({ type: 'tick' }, 0).effects).toEqual([]);
  expect(engine.snapshot().status.message).toContain(
    'began in the cluster east, and cannot move to the cluster west',
  );
});

test('each attempt may have its own cluster, which its message names', async () => {
  const fields = 'retryStrategy: {limit: 1}, resource: {action: create, manifest: fail}';
  const run = await simulate(oneStep('site-{{retries}}', fields));
  expect(clustersIn(run)).toEqual({ 'wf(0)': 'site-0', 'wf(1)': 'site-1' });
  expect(run.node('wf(1)').message).toBe('in cluster site-1: it failed');
});

test('a name that turns out empty starts nothing', async () => {
  const run = await simulate(`
    arguments: {parameters: [{name: to, value: ' '}]}
    templates: [{name: main, annotations: {belay/cluster: '{{workflow.parameters.to}}'}, steps: [[{name: a, template: ok}]]}]
  `);
  expect(run.starts).toEqual([]);
  expect(run.status).toMatchObject({
    phase: 'Error',
    message: expect.stringContaining('belay/cluster is empty'),
  });
});

test('a stop undoes a step in the cluster that it was handed, also after a restart', async () => {
  const run = await begin(`
    templates:
      - {name: main, annotations: {belay/cluster: east}, steps: [[{name: a, template: made}]]}
      - {name: made, annotations: {belay/on-stop: delete}, resource: {action: create, manifest: hang}}
  `);
  run.restart().shutDown('Stop').finish();
  expect(run.starts.at(-1)?.step).toMatchObject({
    kind: 'undo',
    cluster: 'east',
    resource: { cluster: 'east' },
  });
  expect(run.nodes.filter(({ type }) => type === 'Pod').map(clusterOf)).toEqual(['east', 'east']);
  expect(run.node('wf[0].a').message).toContain('in cluster east');
});

const east = 'annotations: {belay/cluster: east}';
const get = 'resource: {action: get, manifest: ok}';

test.each([
  [oneStep(''), 'belay/cluster is empty'],
  [oneStep('{{inputs.parameters.to}}'), 'failed to resolve'],
  [
    `templates: [{name: main, metadata: {annotations: {belay/cluster: '{{inputs.parameters.to}}'}}, ${get}}]`,
    'failed to resolve',
  ],
  [oneStep('east', 'container: {image: busybox}'), 'is only for resource, Helm, steps and dag'],
  [oneStep('east', 'http: {url: "https://example.com"}'), 'is only for resource, Helm, steps and dag'],
  [oneStep('east', 'suspend: {}'), 'is only for resource, Helm, steps and dag'],
  [
    oneStep('east', 'steps: [[{name: a, inline: {container: {image: busybox}}}]]'),
    'no resource or Helm step',
  ],
  [oneStep('west', `steps: [[{name: a, inline: {${east}, ${get}}}]]`), 'no resource or Helm step'],
  [oneStep('west', `metadata: {${east}}, ${get}`), 'differs from the one in metadata'],
  [
    oneStep('east', 'resource: {action: get, flags: [pods, --context=west]}'),
    'cannot be used with the flags',
  ],
  [`templates: [{name: main, annotations: {belay/context: east}, ${get}}]`, "Did you mean 'belay/cluster'"],
  [`templates: [{name: main, metadata: {labels: {belay/cluster: east}}, ${get}}]`, 'as a label'],
  [
    `templates: [{name: main, resource: {action: create, manifest: "metadata: {name: {{workflow.name}}, ${east}}"}}]`,
    'on an object',
  ],
  [`{entrypoint: ok, podMetadata: {${east}}}`, 'has no effect here'],
  [`{entrypoint: ok, workflowMetadata: {${east}}}`, 'has no effect here'],
  [`{entrypoint: ok, templateDefaults: {${east}}}`, 'cannot be a default'],
  [`{entrypoint: ok, templateDefaults: {metadata: {${east}}}}`, 'cannot be a default'],
])('%s is refused', async (spec, message) => {
  expect((await read(documentOf(spec))).errors).toEqual([expect.stringContaining(message)]);
});

test.each([
  `templates: [{name: main, steps: [[{name: a, template: ok, ${east}}]]}]`,
  `templates: [{name: main, dag: {tasks: [{name: a, template: ok, metadata: {${east}}}]}}]`,
  `templates: [{name: main, belay/cluster: east, ${get}}]`,
  `{entrypoint: ok, ${east}}`,
])('%s is refused even where unknown fields are only warnings', async (spec) => {
  const { errors } = await read(documentOf(spec), { strict: false });
  expect(errors).toEqual([expect.stringContaining('belay/cluster has no effect here')]);
});

test('the annotation of a WorkflowTemplate itself is refused', async () => {
  const spec =
    'templates: [{name: main, steps: [[{name: a, templateRef: {name: library, template: inner}}]]}]';
  const find = async () => ({ ...library, metadata: { annotations: { 'belay/cluster': 'east' } } });
  expect((await read(documentOf(spec), { find })).errors).toEqual([
    expect.stringContaining('has no effect there'),
  ]);
});

test('each cluster has its own entry in a cache', async () => {
  const fields = `memoize: {key: same, cache: {configMap: {name: cache}}}, ${get}`;
  const runs = await Promise.all(
    ['east', 'west', 'east'].map((cluster) => simulate(oneStep(cluster, fields))),
  );
  const [first, other, again] = runs.map((run) => run.node('wf').memoizationStatus?.key);
  expect(other).not.toBe(first);
  expect(again).toBe(first);
});

test('the annotation of a Workflow itself is refused', async () => {
  const metadata = { name: 'wf', annotations: { 'belay/cluster': 'east' } };
  const { errors } = await read({ ...documentOf('entrypoint: ok'), metadata });
  expect(errors).toEqual([expect.stringContaining('has no effect here')]);
});

test("the annotation in a steps template's metadata is not taken for a pod's", async () => {
  const spec = `templates: [{name: main, metadata: {${east}}, steps: [[{name: a, template: ok}]]}]`;
  expect((await read(documentOf(spec))).problems).toEqual([]);
});
