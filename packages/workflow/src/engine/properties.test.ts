import { termsOf } from '@belay/expressions';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { isFinished, type NodeStatus, type Workflow } from '../index.ts';
import { dependsOf } from '../spec/task-graph.ts';
import { validWorkflow } from '../workflow.fixture.ts';
import { randomScript, randomSpec } from './random-workflow.fixture.ts';
import { Simulation } from './simulation.fixture.ts';

const settings = { seed: 20_240_305, numRuns: 100 };

/** What must hold between any two events. */
function brokenRules({ spec }: Workflow, run: Simulation): string[] {
  const broken: string[] = [];
  const nodes = [...run.stored.values()];
  const byName = new Map(nodes.map((node) => [node.name, node]));
  const open = nodes.filter((node) => !isFinished(node));
  const templateOf = (node: NodeStatus | undefined) =>
    spec.templates?.find(({ name }) => name === node?.templateName);

  if (run.running.size > (spec.parallelism ?? Infinity)) broken.push('too many steps at once');
  const locks = [...run.running.keys()].flatMap(
    (id) => templateOf(run.stored.get(id))?.synchronization?.mutexes ?? [],
  );
  if (new Set(locks.map(({ name }) => name)).size < locks.length) broken.push('a mutex is held twice');
  for (const node of open) {
    const boundary = run.stored.get(node.boundaryID ?? '');
    if (boundary === undefined) continue;
    if (isFinished(boundary)) broken.push(`${node.name} outlives its boundary`);
    const siblings = open.filter(
      (it) => it.boundaryID === boundary.id && ['Pod', 'Steps', 'DAG'].includes(it.type),
    );
    const { parallelism = Infinity, dag, steps } = templateOf(boundary) ?? {};
    if (siblings.length > parallelism) broken.push(`too many children of ${boundary.name}`);

    const task = dag?.tasks.find(({ name }) => name === node.displayName.replace(/\(.*/, ''));
    const needed = task ? termsOf(dependsOf(task)).map((term) => `${boundary.name}.${term.task}`) : [];
    const group = Number(/^\[(\d+)\]$/.exec(node.displayName)?.[1] ?? 0);
    if (group > 0)
      needed.push(
        ...(steps?.[group - 1] ?? []).flatMap(({ name, withItems }) =>
          (withItems?.length
            ? withItems.map((item, index) => `(${index}:${JSON.stringify(item).slice(1, -1)})`)
            : ['']
          ).map((suffix) => `${boundary.name}[${group - 1}].${name}${suffix}`),
        ),
      );
    for (const name of needed) {
      const [earlier, handler] = [byName.get(name), byName.get(`${name}.onExit`)];
      if (!earlier || !isFinished(earlier) || (handler && !isFinished(handler)))
        broken.push(`${node.name} started before ${name} ended`);
    }
  }
  return broken;
}

/** Runs to the end, calling `meddle` before each event. */
function runChecked(
  workflow: Workflow,
  run: Simulation,
  meddle: (event: number) => void = () => {},
): Simulation {
  const broken: string[] = [];
  for (let event = 0, more = true; more; event++) {
    meddle(event);
    more = run.next();
    broken.push(...brokenRules(workflow, run));
  }
  const { nodes } = run.finish();
  const listed = new Set(nodes.flatMap(({ children = [] }) => children));
  for (const node of nodes) {
    if (!isFinished(node) || !node.finishedAt) broken.push(`${node.name} is unfinished`);
    if (!listed.has(node.id) && !['wf', 'wf.onExit'].includes(node.name))
      broken.push(`${node.name} is an orphan`);
    if (new Set(node.children).size !== (node.children?.length ?? 0))
      broken.push(`${node.name} lists a child twice`);
    if (JSON.stringify(node) !== JSON.stringify(run.stored.get(node.id)))
      broken.push(`${node.name} changed unreported`);
  }
  expect([...broken, ...run.open]).toEqual([]);
  return run;
}

/** The result without times, and without the order in which parallel nodes happened to start. */
function timeless({ status: { phase, message, progress }, nodes }: Simulation) {
  const tree = nodes
    .map((node) => ({
      ...node,
      startedAt: undefined,
      finishedAt: undefined,
      children: node.children?.toSorted(),
    }))
    .toSorted((a, b) => (a.name < b.name ? -1 : 1));
  return { phase, message, progress, tree };
}

test('any workflow finishes within its limits and in its order, starting each step once', async () => {
  await fc.assert(
    fc.asyncProperty(randomSpec, randomScript, async (spec, script) => {
      const workflow = await validWorkflow(spec);
      const run = runChecked(workflow, new Simulation(workflow, script));
      const pods = run.nodes.filter(({ type }) => type === 'Pod').map(({ name }) => name);
      expect(run.starts.map(({ name }) => name).toSorted()).toEqual(pods.toSorted());
      expect(new Set(run.starts.map(({ idempotencyKey }) => idempotencyKey)).size).toBe(pods.length);
    }),
    settings,
  );
});

/** Restarts, and checks that exactly the running steps start again, as they did before. */
function restartChecked(run: Simulation): void {
  const before = new Map(
    run.starts.map(({ name, idempotencyKey, step }) => [name, { name, idempotencyKey, step }]),
  );
  const running = run.namesOf([...run.running.keys()]).toSorted();
  const count = run.starts.length;
  const again = run
    .restart()
    .starts.slice(count)
    .filter(({ name }) => before.has(name));
  expect(again.map(({ name }) => name).toSorted()).toEqual(running);
  for (const { name, idempotencyKey, step } of again)
    expect({ name, idempotencyKey, step }).toEqual(before.get(name));
}

test('restarts at any events change nothing but times', async () => {
  const restartsAt = fc.array(fc.boolean(), { minLength: 1, maxLength: 30 });
  await fc.assert(
    fc.asyncProperty(randomSpec, randomScript, restartsAt, async (spec, script, pattern) => {
      const workflow = await validWorkflow(spec);
      const run = new Simulation(workflow, script);
      runChecked(workflow, run, (event) => {
        // A restart sets running steps back, so restarts without end could run a step into its timeout.
        if (pattern[event % pattern.length] && event < 25) restartChecked(run);
      });
      expect(timeless(run)).toEqual(timeless(new Simulation(workflow, script).finish()));
    }),
    settings,
  );
});

test('an engine that is told the same events at the same times goes on exactly as the first would', async () => {
  await fc.assert(
    fc.asyncProperty(randomSpec, randomScript, fc.nat(25), async (spec, script, at) => {
      const workflow = await validWorkflow(spec);
      const run = new Simulation(workflow, script);
      runChecked(workflow, run, (event) => event === at && run.replay());
      const { status, starts, cancels, requests } = new Simulation(workflow, script).finish();
      expect([run.status, run.starts, run.cancels, run.requests]).toEqual([
        status,
        starts,
        cancels,
        requests,
      ]);
    }),
    settings,
  );
});

test('after a shutdown at any event, only the exit handlers of a Stop start, restart or not', async () => {
  const shutdown = fc.record({
    strategy: fc.constantFrom('Stop', 'Terminate'),
    at: fc.nat(12),
    restartAfter: fc.nat(6),
  });
  await fc.assert(
    fc.asyncProperty(
      randomSpec,
      randomScript,
      shutdown,
      async (spec, script, { strategy, at, restartAfter }) => {
        const workflow = await validWorkflow(spec);
        const run = new Simulation(workflow, script);
        let count = Infinity;
        runChecked(workflow, run, (event) => {
          if (event === at) {
            count = run.starts.length;
            run.shutDown(strategy);
          }
          if (event === at + restartAfter) run.restart();
        });
        const later = run.starts.slice(count).map(({ name }) => name);
        expect(later.filter((name) => strategy === 'Terminate' || !name.includes('.onExit'))).toEqual([]);
      },
    ),
    settings,
  );
});

test('a deadline at any time ends all but the exit handlers', async () => {
  await fc.assert(
    fc.asyncProperty(randomSpec, randomScript, fc.nat(8), async (spec, script, seconds) => {
      const workflow = await validWorkflow({ ...spec, activeDeadlineSeconds: seconds });
      const { starts } = runChecked(workflow, new Simulation(workflow, script));
      expect(starts.filter(({ name, at }) => at >= seconds * 1000 && !name.includes('.onExit'))).toEqual([]);
    }),
    settings,
  );
});
