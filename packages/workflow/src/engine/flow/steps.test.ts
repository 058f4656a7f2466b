import { expect, test } from 'vitest';
import { simulate } from '../simulation.fixture.ts';

test('groups run in turn, and the ends of one list the next', async () => {
  const run = await simulate(`
    templates:
      - name: main
        steps:
          - [{name: a, template: ok}, {name: b, template: inner}]
          - [{name: c, template: ok}]
      - name: inner
        steps:
          - [{name: x, template: ok}]
          - [{name: 'y', template: ok}, {name: z, template: ok}]`);
  expect(run.tree).toEqual([
    'wf Steps Succeeded -> wf[0]',
    'wf[0] StepGroup Succeeded -> wf[0].a wf[0].b',
    'wf[0].a Pod Succeeded -> wf[1]',
    'wf[0].b Steps Succeeded -> wf[0].b[0]',
    'wf[0].b[0] StepGroup Succeeded -> wf[0].b[0].x',
    'wf[0].b[0].x Pod Succeeded -> wf[0].b[1]',
    'wf[0].b[1] StepGroup Succeeded -> wf[0].b[1].y wf[0].b[1].z',
    'wf[0].b[1].y Pod Succeeded -> wf[1]',
    'wf[0].b[1].z Pod Succeeded -> wf[1]',
    'wf[1] StepGroup Succeeded -> wf[1].c',
    'wf[1].c Pod Succeeded',
  ]);
  expect(run.timeline).toEqual([
    'wf[0].a@0',
    'wf[0].b[0].x@0',
    'wf[0].b[1].y@1',
    'wf[0].b[1].z@1',
    'wf[1].c@2',
  ]);
  expect(run.namesOf(run.node('wf[0].b').outboundNodes)).toEqual(['wf[0].b[1].y', 'wf[0].b[1].z']);
  expect(run.node('wf[0].b[1].y')).toMatchObject({ displayName: 'y', boundaryID: run.node('wf[0].b').id });
});

test('a failure waits for its group, and later groups get no nodes', async () => {
  const run = await simulate(
    `
    templates:
      - name: main
        steps:
          - [{name: a, template: error}, {name: slow, template: ok}]
          - [{name: b, template: ok}]`,
    ({ name }) => (name.endsWith('slow') ? { takes: 9000 } : undefined),
  );
  expect(run.phases).toEqual({
    wf: 'Failed',
    'wf[0]': 'Failed',
    'wf[0].a': 'Error',
    'wf[0].slow': 'Succeeded',
  });
  expect(run.now).toBe(9000);
  expect(run.status).toMatchObject({
    phase: 'Failed',
    message: "child 'wf-3986212215' failed",
    progress: '1/2',
  });
  expect(run.node('wf[0].a')).toMatchObject({ message: 'it broke', outputs: { exitCode: '64' } });
});

test.each([
  ['fail', '{failed: true}', 'Succeeded'],
  ['fail', '{error: true}', 'Failed'],
  ['error', '{error: true}', 'Succeeded'],
  ['error', '{failed: true}', 'Failed'],
])('%s with continueOn %s ends %s', async (template, continueOn, phase) => {
  const run = await simulate(`
    templates:
      - name: main
        steps:
          - [{name: a, template: ${template}, continueOn: ${continueOn}}]
          - [{name: b, template: ok}]`);
  expect(run.status.phase).toBe(phase);
  expect(run.starts).toHaveLength(phase === 'Succeeded' ? 2 : 1);
});

test('an empty group lists the next one itself', async () => {
  const run = await simulate('templates: [{name: main, steps: [[], [{name: a, template: ok}]]}]');
  expect(run.tree).toContain('wf[0] StepGroup Succeeded -> wf[1]');
});

test('a resource template can be the entrypoint', async () => {
  const run = await simulate('entrypoint: error');
  expect(run.tree).toEqual(['wf Pod Error']);
  expect(run.status).toMatchObject({ phase: 'Error', message: 'it broke' });
});

const three = '[{name: a, template: ok}, {name: b, template: ok}, {name: c, template: ok}]';

test("the workflow's parallelism counts resource steps at every depth, and no suspend", async () => {
  const run = await simulate(`
    parallelism: 2
    templates:
      - {name: main, steps: [[{name: nap, template: nap}, {name: p, template: inner}, {name: q, template: inner}]]}
      - {name: inner, steps: [${three}]}
      - {name: nap, suspend: {duration: 1h}}`);
  expect(run.starts.map(({ at }) => at / 1000)).toEqual([0, 0, 1, 1, 2, 2]);
});

test("a template's parallelism counts only its direct children", async () => {
  const run = await simulate(`
    templates:
      - {name: main, parallelism: 1, steps: [[{name: p, template: inner}, {name: q, template: inner}]]}
      - {name: inner, steps: [${three}]}`);
  expect(run.starts.map(({ at }) => at / 1000)).toEqual([0, 0, 0, 1, 1, 1]);
});
