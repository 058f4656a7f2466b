import { byCodePoint } from '@belay/core';
import { expect, test } from 'vitest';
import { documentOf, read } from '../../workflow.fixture.ts';
import { begin, simulate, type Simulation } from '../simulation.fixture.ts';

const make = (text: string) => `template: make, arguments: {parameters: [{name: text, value: ${text}}]}`;
const specOf = (last: string, more = '') => `
  onExit: ok
  templates:
    - {name: main, steps: [[{name: a, ${make('made')}}, {name: other, template: ok}], [{name: b, ${make(last)}}]]}
    - {name: make, annotations: {belay/on-stop: delete}, inputs: {parameters: [{name: text}]}, ${more}
       resource: {action: create, manifest: '{{inputs.parameters.text}} {{node.name}}'}}`;

const undone = ({ starts }: Simulation) =>
  starts.flatMap(({ step }) =>
    step.kind === 'undo' ? [[step.resource.manifest, step.idempotencyKeys]] : [],
  );
const made = ({ starts }: Simulation) =>
  starts.flatMap(({ name, step, idempotencyKey }) =>
    /\.[ab](\(\d\))?$/.test(name) ? [[step.manifest, [idempotencyKey]]] : [],
  );

test.each([
  ['Stop', ['wf.onExit@7']],
  ['Terminate', []],
] as const)(
  '%s undoes finished and running steps, once they have ended and before any exit handler',
  async (strategy, handler) => {
    const run = (await begin(specOf('hang'))).until(5000).shutDown(strategy).finish();
    expect(run.timeline.slice(3)).toEqual([
      'wf[0].a.hooks.on-stop-1@6',
      'wf[1].b.hooks.on-stop-1@6',
      ...handler,
    ]);
    expect(undone(run)).toEqual(made(run));
    expect(run.status.phase).toBe('Failed');
  },
);

test.each([5000, 5500, 6500])('a restart at %i ms loses no undo', async (time) => {
  const run = (await begin(specOf('hang'))).until(5000).shutDown('Terminate').until(time).restart().finish();
  expect(undone(run).slice(-2)).toEqual(expect.arrayContaining(made(run)));
  expect(run.phases).toMatchObject({
    'wf[0].a.hooks.on-stop-1': 'Succeeded',
    'wf[1].b.hooks.on-stop-1': 'Succeeded',
  });
});

test('a restart repeats no finished undo', async () => {
  const run = (await begin(specOf('hang'))).until(5000).shutDown('Stop').until(7500).restart().finish();
  expect(undone(run)).toHaveLength(2);
});

test('every attempt of a retried step is undone', async () => {
  const script = ({ name }: { name: string }) =>
    name.endsWith('a(0)') ? { phase: 'Failed' as const } : undefined;
  const run = (await begin(specOf('hang', 'retryStrategy: {limit: 1},'), script))
    .until(5000)
    .shutDown('Stop')
    .finish();
  expect(undone(run)).toEqual(made(run));
  expect(undone(run)).toHaveLength(3);
});

test.each(['fine', 'fail'])('an end of its own (%s) undoes nothing', async (last) => {
  expect(undone(await simulate(specOf(last)))).toEqual([]);
});

test.each(['Stop', 'Terminate'] as const)(
  '%s during the exit handler of a workflow that has failed undoes nothing',
  async (shutdown) => {
    const run = (await begin(specOf('fail'))).until(2500);
    expect(run.phases).toMatchObject({ wf: 'Failed', 'wf.onExit': 'Pending' });
    expect(undone(run.amend({ shutdown }).finish())).toEqual([]);
  },
);

test('an undo that hangs is given up', async () => {
  const run = await begin(specOf('hang'), ({ step }) =>
    step.kind === 'undo' ? { takes: Infinity } : undefined,
  );
  run.until(5000).shutDown('Terminate').finish();
  expect(run.node('wf[0].a.hooks.on-stop-1')).toMatchObject({
    phase: 'Failed',
    message: expect.stringContaining('took too long'),
  });
});

test.each([
  ['keep', 'resource: {action: create, manifest: x}', "must be 'delete'"],
  ['delete', 'container: {image: app}', 'is for a resource template'],
  ['delete', 'resource: {action: apply, manifest: x, flags: [--server-side]}', 'Drop --server-side'],
])('belay/on-stop: %s on {%s} is invalid', async (value, body, words) => {
  const { errors } = await read(
    documentOf(`templates: [{name: main, annotations: {belay/on-stop: ${value}}, ${body}}]`),
  );
  expect(errors).toEqual([expect.stringContaining(words)]);
});

test("an inline step is undone with its caller's variables, even after a restart", async () => {
  const run = await begin(
    `
    templates:
      - name: main
        steps:
          - [{name: p, template: ok}]
          - - name: a
              withItems: [x, z]
              inline:
                annotations: {belay/on-stop: delete}
                resource: {action: create, manifest: 'hang {{item}} {{steps.p.status}}'}`,
    ({ step }) => (step.kind === 'undo' ? {} : undefined),
  );
  run.until(5000).restart().shutDown('Stop').finish();
  const manifests = run.starts.flatMap(({ step }) => (step.kind === 'undo' ? step.resource.manifest : []));
  expect(manifests.toSorted(byCodePoint)).toEqual(['hang x Succeeded', 'hang z Succeeded']);
});
