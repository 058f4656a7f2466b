import fc from 'fast-check';
import { expect, test } from 'vitest';
import { randomScript, randomSpec } from '../engine/random-workflow.fixture.ts';
import { simulate, type Simulation } from '../engine/simulation.fixture.ts';
import { isFinished } from '../status/types.ts';
import { retried, withRetryCompleted, type RetryOptions } from './retry.ts';

/** Returns the names of the steps that start. */
function retry(run: Simulation, options: RetryOptions = {}) {
  const stored = JSON.parse(JSON.stringify({ metadata: { name: 'wf' }, spec: {}, status: run.status }));
  const { workflow } = retried(stored, options, Date.parse(run.status.finishedAt ?? ''));
  const count = run.starts.length;
  run.restart(() => JSON.parse(JSON.stringify(workflow.status))).finish();
  return run.starts.slice(count).map(({ name }) => name);
}

const main = (body: string, more = '') => `{templates: [{name: main, ${body}}${more}]}`;
const [a, b, c] = ['{name: a, template: ok}', '{name: b, template: fail}', '{name: c, template: ok}'];

test.for([
  ['the failed step and what follows', main(`steps: [[${a}], [${b}], [${c}]]`), ['wf[1].b', 'wf[2].c']],
  ['no sibling that succeeded', main(`steps: [[${a}, ${b}], [${c}]]`), ['wf[0].b', 'wf[1].c']],
  [
    'tasks that were omitted',
    main(`dag: {tasks: [${a}, ${b}, {name: c, template: ok, depends: a && b}]}`),
    ['wf.b', 'wf.c'],
  ],
  [
    'no failure that was tolerated',
    main(`steps: [[{name: t, template: fail, continueOn: {failed: true}}], [${a}], [${b}]]`),
    ['wf[2].b'],
  ],
  [
    'only the items that failed',
    main(
      `steps: [[{name: e, template: echo, withItems: [ok, fail], arguments: {parameters: [{name: text, value: '{{item}}'}]}}]]`,
    ),
    ['wf[0].e(1:fail)'],
  ],
  [
    'a step from its first attempt',
    main(
      'steps: [[{name: r, template: twice}]]',
      ', {name: twice, retryStrategy: {limit: 1}, resource: {action: create, manifest: fail}}',
    ),
    ['wf[0].r(0)'],
  ],
  [
    'the inside of a nested template',
    main(`steps: [[{name: nest, template: inner}], [${c}]]`, `, {name: inner, steps: [[${a}], [${b}]]}`),
    ['wf[0].nest[1].b', 'wf[1].c'],
  ],
  ['the exit handler', `{onExit: ok, templates: [{name: main, steps: [[${b}]]}]}`, ['wf[0].b', 'wf.onExit']],
] as const)('a retry runs %s', async ([, spec, names]) => {
  let isMended = false;
  const run = await simulate(spec, () =>
    isMended ? { phase: 'Succeeded', outputs: { text: '' } } : undefined,
  );
  isMended = true;
  expect([retry(run), run.status.phase]).toEqual([names, 'Succeeded']);
});

const hooks = 'hooks: {exit: {template: ok}}';

test.for([
  [
    `dag: {tasks: [{name: b, template: fail, ${hooks}}, {name: c, template: ok, depends: b}]}`,
    ['wf.b', 'wf.b.onExit', 'wf.c'],
  ],
  [
    `steps: [[${a}], [{name: b, template: fail, ${hooks}}], [${c}]]`,
    ['wf[1].b', 'wf[1].b.onExit', 'wf[2].c'],
  ],
  [`steps: [[{name: t, template: fail, continueOn: {failed: true}, ${hooks}}], [${a}], [${b}]]`, []],
] as const)(
  "a failed step that Argo's CLI left because of its hook runs again: %s",
  async ([body, names]) => {
    let isMended = false;
    const run = await simulate(main(body), () => (isMended ? { phase: 'Succeeded' } : undefined));
    const count = run.starts.length;
    isMended = true;
    run.restart((status) => withRetryCompleted({ ...status, phase: undefined })).finish();
    expect(run.starts.slice(count).map(({ name }) => name)).toEqual(names);
  },
);

test('a step that succeeded runs again if it is chosen, with what follows it', async () => {
  const run = await simulate(main(`steps: [[${a}], [{name: b, template: ok}], [${c}]]`));
  expect(() => retry(run)).toThrow('To retry a succeeded workflow');
  expect(() => retry(run, { nodeFieldSelector: 'displayName=b' })).toThrow('without restartSuccessful');
  const choose = (nodeFieldSelector: string) => retry(run, { restartSuccessful: true, nodeFieldSelector });
  expect(() => choose('displayName=z')).toThrow('no node matches');
  expect(() => choose('displayname=b')).toThrow('displayName');
  expect(choose('templateName=ok,displayName!=a,displayName!=c')).toEqual(['wf[1].b', 'wf[2].c']);
});

test('any failed workflow can be retried to an end, with a whole tree', async () => {
  let retries = 0;
  await fc.assert(
    fc.asyncProperty(randomSpec, randomScript, async (spec, script) => {
      let isMended = false;
      const run = await simulate(spec, (start) => (isMended ? undefined : script(start)));
      if (run.status.phase === 'Succeeded') return;
      isMended = true;
      retries++;
      const started = retry(run);
      const { nodes = {} } = run.status;
      expect(new Set(started).size).toBe(started.length);
      expect(run.nodes.filter((node) => !isFinished(node))).toEqual([]);
      expect(run.nodes.flatMap(({ children = [] }) => children).filter((id) => !(id in nodes))).toEqual([]);
    }),
    { seed: 7, numRuns: 100 },
  );
  expect(retries).toBeGreaterThan(10);
});
