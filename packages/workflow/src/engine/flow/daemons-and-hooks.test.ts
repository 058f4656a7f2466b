// Hooks, daemons, locks and supplied outputs: what runs beside a step.
import { expect, test } from 'vitest';
import { validWorkflow } from '../../workflow.fixture.ts';
import { begin, simulate, Simulation } from '../simulation.fixture.ts';

const saying = (text: string) => `template: echo, arguments: {parameters: [{name: text, value: '${text}'}]}`;

test("a step's hooks fire once each, when their expressions first hold, and delay what follows", async () => {
  const run = await simulate(`
    templates:
      - name: main
        steps:
          - - name: a
              ${saying('out').replace(', arguments', '\n              arguments')}
              hooks:
                began: {expression: 'steps.a.status == "Running"', template: fail}
                done: {expression: 'steps.a.outputs.parameters.text == "out"', ${saying('{{steps.a.status}}')}}
                never: {expression: 'steps.a.status == "Failed"', template: ok}
                exit: {expression: 'false', template: ok}
          - - {name: b, template: ok}`);
  expect(run.timeline).toEqual(['wf[0].a@0', 'wf[0].a.hooks.began@0', 'wf[0].a.hooks.done@1', 'wf[1].b@2']);
  expect([run.manifests[2], run.status.phase, run.node('wf[0].a.hooks.done').nodeFlag]).toEqual([
    'Succeeded',
    'Succeeded',
    { hooked: true },
  ]);
});

test("a workflow's hooks see its status and its global outputs, and come before the exit handler", async () => {
  const run = await simulate(`
    onExit: ok
    hooks:
      running: {expression: 'workflow.status == "Running"', template: ok}
      seen: {expression: 'workflow.outputs.parameters.g == "1"', template: ok}
      failed: {expression: 'workflow.status == "Failed"', template: ok}
    templates:
      - {name: main, steps: [[{name: a, template: give}], [{name: b, template: fail}]]}
      - {name: give, resource: {action: create, manifest: ok}, outputs: {parameters: [{name: o, value: '1', globalName: g}]}}`);
  expect(run.timeline.toSorted()).toEqual([
    'wf.hooks.failed@2',
    'wf.hooks.running@0',
    'wf.hooks.seen@1',
    'wf.onExit@3',
    'wf[0].a@0',
    'wf[1].b@1',
  ]);
});

test('a retry expression decides with the last attempt, and makes the policy Always', async () => {
  const strategy = `{limit: 5, expression: 'asInt(lastRetry.exitCode) > 1', affinity: {nodeAntiAffinity: {}}}`;
  const run = await simulate(
    `templates: [{name: main, container: {image: i}, retryStrategy: ${strategy}}]`,
    ({ name }) =>
      name === 'wf(0)' ? { phase: 'Error', exitCode: '2', host: 'one' } : { phase: 'Failed', exitCode: '1' },
  );
  expect([run.starts.length, run.status.message]).toEqual([2, 'retryStrategy.expression evaluated to false']);
  expect(JSON.stringify(run.starts[1]?.pod.spec.affinity)).toContain('"operator":"NotIn","values":["one"]');
});

const withDaemon = `
  parallelism: 1
  templates:
    - {name: main, steps: [[{name: db, template: db, onExit: ok}], [{name: use, ${saying('{{steps.db.ip}}')}}]]}
    - {name: db, daemon: true, container: {image: db}}`;

test.for([false, true])(
  'a daemon lets others go on once it is ready, and ends with its template (restart: %s)',
  async (restarts) => {
    const run = await begin(withDaemon, ({ step }) =>
      step.daemon ? { takes: Infinity, readyAfter: 2000 } : undefined,
    );
    expect(run.until(2500).node('wf[0].db')).toMatchObject({ phase: 'Running', daemoned: true });
    if (restarts) run.restart();
    expect(run.finish().phases).toMatchObject({
      wf: 'Succeeded',
      'wf[0].db': 'Succeeded',
      'wf[0].db.onExit': 'Succeeded',
    });
    expect([run.manifests[1], run.cancels.map(({ name }) => name), run.starts.at(-1)?.name]).toEqual([
      '10.0.0.7',
      ['wf[0].db'],
      'wf[0].db.onExit',
    ]);
  },
);

test.for([
  [{ takes: 1000 }, 'Failed'],
  [{ takes: 1000, readyAfter: 500 }, 'Succeeded'],
] as const)('a daemon that ends by itself (%j) is Failed, and the workflow %s', async ([reply, phase]) => {
  const run = await simulate(withDaemon, ({ step }) => (step.daemon ? reply : undefined));
  expect([run.node('wf[0].db').phase, run.status.phase]).toEqual(['Failed', phase]);
});

test.for([
  [500, 'Failed'],
  [2500, 'Succeeded'],
] as const)('a daemon that is ready at 2000 and stopped at %i has %s', async ([time, phase]) => {
  const run = await begin(withDaemon, ({ step }) =>
    step.daemon ? { takes: Infinity, readyAfter: 2000 } : undefined,
  );
  run.until(time).shutDown('Stop').finish();
  expect([run.node('wf[0].db').phase, run.status.phase]).toEqual([phase, 'Failed']);
});

test('steps take turns at a mutex, whose holder is stored and holds it after a restart', async () => {
  const run = await begin(`
    templates:
      - {name: main, steps: [[{name: a, template: held, withItems: [1, 2]}]]}
      - {name: held, synchronization: {mutex: {name: 'm-{{workflow.name}}'}}, suspend: {duration: 3}}`);
  const holder = `apps/wf/${run.node('wf[0].a(0:1)').id}`;
  expect(run.until(1000).restart().until(1000).status.synchronization?.mutex).toEqual({
    holding: [{ mutex: 'apps/Mutex/m-wf', holder }],
    waiting: [{ mutex: 'apps/Mutex/m-wf', holder }],
  });
  expect(run.node('wf[0].a(1:2)')).toMatchObject({
    phase: 'Pending',
    synchronizationStatus: { waiting: 'apps/Mutex/m-wf' },
  });
  expect([run.finish().now >= 6000, run.status.synchronization, run.holders.size]).toEqual([
    true,
    undefined,
    0,
  ]);
});

test('a workflow is Pending until it has its lock, and its deadline starts then', async () => {
  const run = new Simulation(
    await validWorkflow(
      '{entrypoint: ok, activeDeadlineSeconds: 5, synchronization: {mutexes: [{name: m}]}}',
    ),
  );
  run.holders.set('apps/Mutex/m', 'someone');
  expect([run.until(9000).status.phase, run.nodes]).toEqual(['Pending', []]);
  run.holders.clear();
  expect([run.grantLocks().finish().status.phase, run.timeline]).toEqual(['Succeeded', ['wf@9']]);
});

test('a step that wants the mutex of its own workflow is an error, not a wait without end', async () => {
  const run = await simulate(
    '{synchronization: {mutex: {name: m}}, templates: [{name: main, synchronization: {mutex: {name: m}}, suspend: {duration: 1}}]}',
  );
  expect(run.status).toMatchObject({ phase: 'Error', message: expect.stringContaining('wait for ever') });
});

test('a supplied output is on the node for `argo node set`, and takes its default when time is up', async () => {
  const run = await begin(`
    templates:
      - {name: main, steps: [[{name: ask, template: ask}], [{name: b, ${saying('{{steps.ask.outputs.parameters.go}}')}}]]}
      - {name: ask, suspend: {duration: 9}, outputs: {parameters: [{name: go, valueFrom: {supplied: {}, default: maybe}}]}}`);
  expect(run.node('wf[0].ask').outputs?.parameters).toEqual([
    { name: 'go', valueFrom: { supplied: {}, default: 'maybe' } },
  ]);
  expect(run.finish().manifests).toEqual(['maybe']);
});
