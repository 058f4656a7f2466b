// `belay test` and the runner drive one engine. From the same step results, they must make the same nodes.
import { createHash } from 'node:crypto';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { abortable, type Json } from '@belay/core';
import { LockTable, WorkflowRun, type RequestHandler, type Runtime } from '@belay/runner';
import { readWorkflow, type Start, type WorkflowStatus } from '@belay/workflow';
import { readTestSuite, runTestSuite } from '@belay/workflow/testing';
import fc from 'fast-check';
import { expect, test } from 'vitest';

const startTime = '2030-01-01T00:00:00Z';
const sometimes = <T>(arbitrary: fc.Arbitrary<T>) =>
  fc.oneof({ arbitrary: fc.constant(undefined), weight: 2 }, arbitrary);
const parallelism = sometimes(fc.integer({ min: 1, max: 3 }));
const limits = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'limits' }, data: { size: '2' } };

const leaf = fc.record({
  container: fc.constant({ image: 'i', args: ['{{inputs.parameters.in}}'] }),
  outputs: fc.constant({ parameters: [{ name: 'out', valueFrom: { path: '/out' } }] }),
  timeout: sometimes(fc.constant('80s')),
  synchronization: sometimes(
    fc.constantFrom<object>(
      { mutexes: [{ name: 'a' }] },
      { mutexes: [{ name: 'a' }, { name: 'b' }] },
      { semaphores: [{ configMapKeyRef: { name: 'limits', key: 'size' } }] },
    ),
  ),
  retryStrategy: sometimes(
    fc.record({
      limit: fc.nat(2),
      retryPolicy: fc.constantFrom('OnFailure', 'Always'),
      backoff: sometimes(fc.constant({ duration: '1h', factor: 2 })),
    }),
  ),
});

function composite(callable: string[]) {
  const member = fc.record({
    template: fc.constantFrom(...callable),
    onExit: sometimes(fc.constant('first')),
    when: sometimes(fc.constantFrom('true', 'false', "'{{inputs.parameters.in}}' == none")),
    withItems: sometimes(fc.subarray(['a', 'b'])),
    hooks: sometimes(fc.constant({ ping: { template: 'second', expression: 'true' } })),
  });
  const passing = (earlier: string | undefined) => ({
    parameters: [{ name: 'in', value: earlier ? `{{${earlier}.status}}` : 'none' }],
  });
  const steps = fc
    .array(fc.array(fc.tuple(member, fc.boolean()), { minLength: 1, maxLength: 2 }), {
      minLength: 1,
      maxLength: 3,
    })
    .map((groups) => ({
      steps: groups.map((group, row) =>
        group.map(([fields, failed], column) => ({
          ...fields,
          name: `s${row}-${column}`,
          continueOn: { failed },
          arguments: passing(row > 0 ? `steps.s${row - 1}-0` : undefined),
        })),
      ),
    }));
  const dag = fc
    .array(fc.tuple(member, sometimes(fc.nat()), fc.constantFrom('', '', '.Failed')), {
      minLength: 1,
      maxLength: 4,
    })
    .map((tasks) => ({
      dag: {
        tasks: tasks.map(([fields, pick, result], index) => {
          const needed = index > 0 && pick !== undefined ? `t${pick % index}` : undefined;
          return {
            ...fields,
            name: `t${index}`,
            depends: needed && needed + result,
            arguments: passing(needed && `tasks.${needed}`),
          };
        }),
      },
    }));
  return fc
    .tuple(
      fc.oneof(steps, dag),
      fc.record({ parallelism, failFast: fc.boolean(), retryStrategy: sometimes(fc.constant({ limit: 1 })) }),
    )
    .map(([body, fields]) => ({ ...body, ...fields }));
}

const leaves = ['first', 'second', 'first', 'second', 'nap'];
const documents = fc
  .tuple(
    fc.record({
      first: leaf,
      second: leaf,
      inner: composite(leaves),
      main: composite([...leaves, 'inner', 'inner']),
    }),
    fc.record({
      parallelism,
      onExit: sometimes(fc.constant('inner')),
      activeDeadlineSeconds: sometimes(fc.constant(200)),
    }),
  )
  .map(([bodies, fields]) => {
    const inputs = { parameters: [{ name: 'in', default: 'none' }] };
    const templates = Object.entries({ ...bodies, nap: { suspend: { duration: 7 } } }).map(
      ([name, body]) => ({ name, inputs, ...body }),
    );
    const metadata = { name: 'wf', namespace: 'default', uid: 'uid', creationTimestamp: startTime };
    const spec = { entrypoint: 'main', ...fields, templates };
    return JSON.parse(
      JSON.stringify({ apiVersion: 'argoproj.io/v1alpha1', kind: 'Workflow', metadata, spec }),
    );
  });

/** It depends on the node's name alone. Times are in milliseconds, so that two steps hardly ever end together. */
function fateOf({ nodeName }: Start, salt: number) {
  const dice = createHash('sha256').update(`${salt}${nodeName}`).digest().readUInt32BE();
  const phase = (['Failed', 'Error'] as const)[dice % 9] ?? 'Succeeded';
  return { takes: 1 + (dice % 99_991), phase, message: `rolled ${dice}`, outputs: { out: String(dice) } };
}

/** The runner's loop and lock table, on a clock that moves whenever they are idle. */
async function realRun(document: Json, salt: number) {
  const { workflow, problems } = await readWorkflow(document, {
    strict: true,
    aboutToRun: true,
    validators: {},
  });
  if (workflow === undefined) throw new Error(JSON.stringify(problems));
  let now = Date.parse(startTime);
  let activity = 0;
  const alarms = new Set<{ at: number; ring: () => void }>();
  const setAlarm = (at: number, ring: () => void) => {
    const alarm = { at, ring };
    alarms.add(alarm);
    return () => void alarms.delete(alarm);
  };
  const locks = new LockTable(async (_limit, onSize) => onSize(2));
  const results = new Map<string, object[]>();
  const runtime: Runtime = {
    clock: { now: () => now, setAlarm },
    store: {
      save: () => {
        activity++;
      },
    },
    requests: Object({
      lock: {
        handle: (request, { signal, onWaiting }) =>
          abortable<void>(signal, (onGranted, onFailed) =>
            locks.request(request, { onWaiting, onGranted, onFailed }),
          ),
        release: ({ holder }) => locks.release(holder),
      } satisfies RequestHandler<'lock'>,
    }),
    async runStep(start, { signal, onRunning }) {
      activity++;
      const { takes, ...result } = fateOf(start, salt);
      const path = start.nodeName
        .replace(/^wf|\[\d+\]|\(\d+\)/g, '')
        .slice(1)
        .replaceAll('.', '/');
      results.set(path, [...(results.get(path) ?? []), { ...result, takes: `${takes}ms` }]);
      onRunning();
      await abortable<void>(signal, (resolve) => setAlarm(now + takes, resolve));
      return { ...result, exitCode: { Succeeded: '0', Failed: '1', Error: undefined }[result.phase] };
    },
  };
  let status: WorkflowStatus | undefined;
  const finished = new WorkflowRun(workflow, runtime).finished.then((snapshot) => ({ status } = snapshot));
  for (;;) {
    for (let seen = -1; seen !== activity;) {
      seen = activity;
      for (let turn = 0; turn < 6; turn++) await nextTurn();
    }
    const [next] = [...alarms].toSorted((a, b) => a.at - b.at);
    if (status !== undefined || next === undefined) break;
    alarms.delete(next);
    now = Math.max(now, next.at);
    next.ring();
  }
  await finished;
  return { status, results };
}

test('belay test and a real run give the same node tree from the same step results', async () => {
  let nodes = 0;
  await fc.assert(
    fc.asyncProperty(documents, fc.nat(), async (document, salt) => {
      const real = await realRun(document, salt);
      // A path also matches the longer ones that end in it, so those go first.
      const stubs = [...real.results]
        .map(([step, attempts]) => ({ step, attempts: JSON.parse(JSON.stringify(attempts)) }))
        .toSorted((a, b) => b.step.length - a.step.length);
      const tests = [{ name: 'same', startTime, stubs, expect: { phase: real.status?.phase } }];
      const { suite, problems } = readTestSuite({ apiVersion: 'belay/v1', kind: 'WorkflowTest', tests });
      if (suite === undefined) throw new Error(JSON.stringify(problems));
      let tested: WorkflowStatus | undefined;
      const result = await runTestSuite(suite, [document, limits], {
        onResult: (_, status) => (tested = status),
      });
      expect(tested).toEqual(real.status);
      expect(result.tests[0]?.failures).toEqual([]);
      nodes += Object.keys(tested?.nodes ?? {}).length;
    }),
    { seed: 1, numRuns: 40, endOnFailure: true },
  );
  expect(nodes).toBeGreaterThan(500);
});
