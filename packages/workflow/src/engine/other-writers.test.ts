import { expect, test } from 'vitest';
import { validWorkflow } from '../workflow.fixture.ts';
import { Engine } from './engine.ts';
import { isFailure, type NodeStatus, type WorkflowStatus } from '../status/types.ts';
import { begin, simulate } from './simulation.fixture.ts';

const echo = (text: string) => `template: echo, arguments: {parameters: [{name: text, value: '${text}'}]}`;
const twoSteps = 'templates: [{name: main, steps: [[{name: a, template: ok}], [{name: b, template: ok}]]}]';

const eachNode = (edit: (node: NodeStatus) => NodeStatus | []) => (status: WorkflowStatus) => ({
  ...status,
  nodes: Object.fromEntries(
    Object.values(status.nodes ?? {})
      .flatMap(edit)
      .map((node) => [node.id, node]),
  ),
});

/** What `argo resubmit --memoized` makes of a status, but for the new name. */
function memoized(status: WorkflowStatus): WorkflowStatus {
  const { nodes } = eachNode((node) => {
    if (node.type === 'Skipped') return [];
    const reset = { ...node, phase: 'Pending', message: undefined } as const;
    if (node.type !== 'Pod') return reset;
    if (isFailure(node.phase)) return { ...reset, startedAt: undefined, finishedAt: undefined };
    return { ...node, type: 'Skipped', phase: 'Skipped', message: 'original pod' };
  })(status);
  return { nodes };
}

test('spec.suspend lets a step finish, and starts the next only when it is lifted', async () => {
  const run = (await begin(twoSteps)).amend({ suspend: true }).until(60_000);
  expect([run.status.phase, run.phases['wf[0].a'], run.phases['wf[1].b']]).toEqual([
    'Running',
    'Succeeded',
    undefined,
  ]);
  run.amend({ suspend: undefined }).finish();
  expect([run.timeline.at(-1), run.status.phase]).toEqual(['wf[1].b@60', 'Succeeded']);
});

test('a workflow that is suspended from the start can be stopped, and runs its exit handler', async () => {
  const run = (await begin(`{suspend: true, onExit: ok, ${twoSteps}}`)).until(5000);
  run.amend({ shutdown: 'Stop' }).finish();
  expect(run.timeline).toEqual(['wf.onExit@5']);
  expect(run.status).toMatchObject({ phase: 'Failed', message: "Stopped with strategy 'Stop'" });
});

test.each([
  ['Succeeded', ['wf[1].b@60']],
  ['Failed', []],
] as const)('an endless suspend that another writer marks %s ends so', async (phase, timeline) => {
  const run = await begin(`templates:
    - {name: main, steps: [[{name: a, template: gate}], [{name: b, template: ok}]]}
    - {name: gate, suspend: {}}`);
  run.until(60_000).restart(eachNode((node) => (node.type === 'Suspend' ? { ...node, phase } : node)));
  expect([run.finish().status.phase, run.timeline]).toEqual([phase, timeline]);
});

test('after argo retry, a failed container gets its pod name again, and what it needs is remembered', async () => {
  const run = await simulate(
    `templates:
      - name: main
        dag:
          tasks:
            - {name: a, template: say}
            - {name: b, template: say, depends: a}
            - {name: c, ${echo('{{tasks.a.outputs.result}}')}, depends: b}
      - {name: say, container: {image: app}}`,
    ({ at }) => (at === 1000 ? { phase: 'Failed' } : { result: 'kept' }),
  );
  const retried = eachNode((node) => {
    if (node.name === 'wf') return { ...node, phase: 'Running', finishedAt: undefined };
    return node.name === 'wf.a' ? { ...node, children: undefined } : [];
  });
  run.restart((status) => ({ nodes: retried(status).nodes })).finish();
  expect(run.timeline).toEqual(['wf.a@0', 'wf.b@1', 'wf.b@2', 'wf.c@3']);
  expect(run.starts[2]?.pod.name).toBe(run.starts[1]?.pod.name);
  expect([run.manifests[3], run.status.phase]).toEqual(['kept', 'Succeeded']);
});

test('a memoized copy runs only what failed or never ran, with the outputs of the rest', async () => {
  const run = await simulate(
    `templates:
      - name: main
        dag:
          tasks:
            - {name: a, ${echo('kept')}}
            - {name: b, template: ok, depends: a}
            - {name: c, ${echo('{{tasks.a.outputs.parameters.text}}')}, depends: b}`,
    ({ at }) => (at === 1000 ? { phase: 'Failed' } : undefined),
  );
  run.restart(memoized);
  expect(run.node('wf')).toMatchObject({ phase: 'Running', finishedAt: undefined });
  run.finish();
  expect(run.manifests).toEqual(['kept', 'ok', 'ok', 'kept']);
  expect(run.tree).toContain('wf.b Pod Succeeded -> wf.c');
  expect(run.status.phase).toBe('Succeeded');
});

test.each([
  ['never succeeded runs once more', 2000, ['wf[0].a(1)', 'wf[1].b']],
  ['succeeded at last does not run', 1000, ['wf[1].b']],
])('in a memoized copy, a retried step that %s', async (_, failsUntil, names) => {
  const run = await simulate(
    `templates:
      - {name: main, steps: [[{name: a, template: again}], [{name: b, template: fail}]]}
      - {name: again, retryStrategy: {limit: 1}, container: {image: app}}`,
    ({ at }) => (at < failsUntil ? { phase: 'Failed' } : undefined),
  );
  const before = run.starts.length;
  run.restart(memoized).finish();
  expect(run.starts.slice(before).map(({ name }) => name)).toEqual(names);
  expect(Object.values(run.phases)).not.toContain('Pending');
});

test('only the steps that another controller left Pending may have acted, also after a restart', async () => {
  const workflow = await validWorkflow(
    'templates: [{name: main, steps: [[{name: a, template: ok}], [{name: b, template: ok}]]}]',
  );
  const tick = (engine: Engine) => engine.apply({ type: 'tick' }, 0).effects;
  const next = (engine: Engine) => {
    const { annotations, status } = engine.snapshot();
    return new Engine({ ...workflow, metadata: { ...workflow.metadata, annotations } }, status, 0);
  };
  const theirs = new Engine(workflow, {}, 0);
  const [{ node } = Object()] = tick(theirs);
  const first = new Engine(workflow, theirs.snapshot().status, 0);
  expect(tick(first)).toMatchObject([{ isInherited: true, mayHaveActed: true }]);
  const second = next(first);
  expect(tick(second)).toMatchObject([{ isInherited: true, mayHaveActed: true }]);
  second.apply({ type: 'finished', node, phase: 'Succeeded' }, 0);
  expect(tick(next(second))).toMatchObject([
    { nodeName: 'wf[1].b', resumed: 'Pending', mayHaveActed: false },
  ]);
});
