import { expect, test } from 'vitest';
import { simulate } from '../simulation.fixture.ts';

const dagOf = (...tasks: string[]) =>
  `templates: [{name: main, dag: {tasks: [${tasks.map((task) => `{${task}}`).join(', ')}]}}]`;

test('a task starts when its own dependencies have ended', async () => {
  const run = await simulate(
    dagOf(
      'name: D, template: ok, dependencies: [B, C]',
      'name: A, template: ok',
      'name: B, template: ok, dependencies: [A]',
      'name: C, template: ok, dependencies: [A, A]',
      'name: E, template: ok, dependencies: [B]',
    ),
    ({ name }) => (name === 'wf.C' ? { takes: 5000 } : undefined),
  );
  expect(run.timeline).toEqual(['wf.A@0', 'wf.B@1', 'wf.C@1', 'wf.E@2', 'wf.D@6']);
  expect(run.tree).toEqual([
    'wf DAG Succeeded -> wf.A',
    'wf.A Pod Succeeded -> wf.B wf.C',
    'wf.B Pod Succeeded -> wf.E wf.D',
    'wf.C Pod Succeeded -> wf.D',
    'wf.E Pod Succeeded',
    'wf.D Pod Succeeded',
  ]);
  expect(run.namesOf(run.node('wf').outboundNodes)).toEqual(['wf.D', 'wf.E']);
  expect(run.node('wf.D')).toMatchObject({ displayName: 'D', boundaryID: 'wf' });
});

test.each([
  ['ok', 'A', 'Succeeded', 'Succeeded'],
  ['ok', 'A.Succeeded', 'Succeeded', 'Succeeded'],
  ['ok', 'A.Failed', 'Omitted', 'Succeeded'],
  ['ok', '!A', 'Omitted', 'Succeeded'],
  ['ok', 'A.Skipped || A.Daemoned || A.Omitted', 'Omitted', 'Succeeded'],
  ['fail', 'A', 'Omitted', 'Failed'],
  ['fail', 'A.Failed', 'Succeeded', 'Succeeded'],
  ['fail', 'A.Errored', 'Omitted', 'Failed'],
  ['error', 'A', 'Omitted', 'Error'],
  ['error', 'A.Errored', 'Succeeded', 'Succeeded'],
  ['error', '!A.Succeeded', 'Succeeded', 'Succeeded'],
])('after %s, depends: %s is %s and the DAG %s', async (template, depends, phase, result) => {
  const run = await simulate(
    dagOf(`name: A, template: ${template}`, `name: B, template: ok, depends: '${depends}'`),
  );
  expect([run.node('wf.B').phase, run.status.phase]).toEqual([phase, result]);
});

test('depends has no short circuit', async () => {
  const run = await simulate(
    dagOf('name: A, template: ok', 'name: B, template: fail', 'name: C, template: ok, depends: A || B'),
    ({ name }) => (name === 'wf.B' ? { takes: 5000 } : undefined),
  );
  expect(run.timeline).toContain('wf.C@5');
});

test('an omitted task passes a failure on, and is not a success for the next', async () => {
  const run = await simulate(
    dagOf(
      'name: A, template: fail',
      'name: B, template: ok, depends: A',
      'name: C, template: ok, depends: B',
      'name: handled, template: ok, depends: B.Omitted',
    ),
  );
  expect(run.phases).toMatchObject({ wf: 'Failed', 'wf.C': 'Omitted', 'wf.handled': 'Succeeded' });
  expect(run.node('wf.B')).toMatchObject({ type: 'Skipped', message: 'omitted: depends condition not met' });
  expect(run.status.message).toBe(`child '${run.node('wf.A').id}' failed`);
});

test('continueOn widens dependencies, and excuses a last task', async () => {
  const run = await simulate(
    dagOf(
      'name: A, template: fail, continueOn: {failed: true}',
      'name: B, template: error, dependencies: [A], continueOn: {error: true}',
    ),
  );
  expect(run.phases).toEqual({ wf: 'Succeeded', 'wf.A': 'Failed', 'wf.B': 'Error' });
});

test('a failure stops no independent branch', async () => {
  const run = await simulate(
    dagOf('name: A, template: fail', 'name: B, template: ok', 'name: C, template: ok, depends: B'),
  );
  expect(run.phases).toMatchObject({ wf: 'Failed', 'wf.C': 'Succeeded' });
});

test('recursion that nothing ends stops at the depth limit', async () => {
  const run = await simulate(
    dagOf('name: A, template: ok', 'name: again, template: main, depends: A.Succeeded'),
  );
  expect(run.status.phase).toBe('Error');
  expect(run.nodes.map(({ message }) => message)).toContain('Maximum recursion depth of 100 exceeded');
  expect(run.starts).toHaveLength(100);
});

test('a chain of 5,000 tasks is checked and omitted without recursion', async () => {
  const tasks = Array.from({ length: 5000 }, (_, index) => ({
    name: `t${index}`,
    template: 'fail',
    dependencies: index === 0 ? [] : [`t${index - 1}`],
  }));
  const run = await simulate({ templates: [{ name: 'main', dag: { tasks: tasks.toReversed() } }] });
  expect([run.status.phase, run.node('wf.t4999').phase]).toEqual(['Failed', 'Omitted']);
});
