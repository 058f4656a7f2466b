import { BelayError } from '@belay/core';
import { afterEach, expect, test, vi } from 'vitest';
import { step, workflowOf } from '../workflow.fixture.ts';
import type { StepRunner } from './runtime.ts';
import { WorkflowRun } from './workflow-run.ts';

const nowhere = { save() {} };
const untilCancelled: StepRunner = (_start, { signal }) =>
  new Promise((resolve) => signal.addEventListener('abort', () => resolve({ phase: 'Failed' })));

afterEach(() => vi.useRealTimers());

test("a step starts only after its own node and its predecessor's result are stored", async () => {
  const stored = new Map();
  const seen: object[] = [];
  const run = new WorkflowRun(await workflowOf({ steps: [[step('a')], [step('b')]] }), {
    store: {
      async save(changed) {
        await new Promise(setImmediate);
        for (const node of changed) if (node.type === 'Pod') stored.set(node.displayName, node.phase);
      },
    },
    async runStep() {
      seen.push(Object.fromEntries(stored));
      return { phase: 'Succeeded' };
    },
  });
  expect((await run.finished).status.phase).toBe('Succeeded');
  expect(seen).toEqual([{ a: 'Pending' }, { a: 'Succeeded', b: 'Pending' }]);
});

test('results that arrive during a save share the next one', async () => {
  let saves = 0;
  const wide = { steps: [Array.from({ length: 100 }, (_, index) => step(`s${index}`))] };
  const save = async () => {
    saves++;
    await new Promise(setImmediate);
  };
  await new WorkflowRun(await workflowOf(wide), {
    store: { save },
    runStep: async () => ({ phase: 'Succeeded' }),
  }).finished;
  expect(saves).toBeLessThanOrEqual(3);
});

test('a deadline cancels the step, however far off it is', async () => {
  const days = 40 * 24 * 3600;
  const workflow = await workflowOf({ steps: [[step('a')]] }, { activeDeadlineSeconds: days });
  vi.useFakeTimers({ now: 0 });
  const run = new WorkflowRun(workflow, { store: nowhere, runStep: untilCancelled });
  await vi.runAllTimersAsync();
  expect((await run.finished).status).toMatchObject({ phase: 'Failed', finishedAt: '1970-02-10T00:00:00Z' });
});

test('a store that fails ends the run and cancels its steps', async () => {
  const signals: AbortSignal[] = [];
  const run = new WorkflowRun(await workflowOf({ steps: [[step('a')]] }), {
    store: { save: () => (signals.length > 0 ? Promise.reject(new Error('disk full')) : undefined) },
    runStep(start, context) {
      signals.push(context.signal);
      context.onProgress('waiting');
      return untilCancelled(start, context);
    },
  });
  await expect(run.finished).rejects.toThrow('disk full');
  expect(signals.map(({ aborted }) => aborted)).toEqual([true]);
});

test('a step runner that throws makes its node an Error, and its stack is reported without its message', async () => {
  const onDefect = vi.fn();
  const runStep = () => Promise.reject(new TypeError('oops'));
  const { status } = await new WorkflowRun(await workflowOf({ steps: [[step('a')]] }), {
    store: nowhere,
    runStep,
    onDefect,
  }).finished;
  expect(onDefect.mock.calls).toEqual([[expect.stringMatching(/^TypeError: \n +at .*workflow-run\.test/)]]);
  expect(Object.values(status.nodes ?? {}).at(-1)).toMatchObject({
    phase: 'Error',
    message: expect.stringContaining('oops'),
  });
});

test('a run that has rested through a long wait starts no step twice', async () => {
  const workflow = await workflowOf({ steps: [[step('a')], [step('b')]] });
  vi.useFakeTimers({ now: 0 });
  const started: string[] = [];
  const run = new WorkflowRun(workflow, {
    store: nowhere,
    admission: { acquire: async () => {}, release() {}, turn: async () => {} },
    runStep({ nodeName }) {
      started.push(nodeName);
      return new Promise((resolve) => setTimeout(() => resolve({ phase: 'Succeeded' }), 3_600_000));
    },
  });
  await vi.runAllTimersAsync();
  expect((await run.finished).status).toMatchObject({
    phase: 'Succeeded',
    finishedAt: '1970-01-01T02:00:00Z',
  });
  expect(started).toEqual(['wf[0].a', 'wf[1].b']);
});

test('a run releases its permit to wait, and goes on from a rest only when it has one again', async () => {
  const workflow = await workflowOf({ steps: [[step('a')], [step('b')]] });
  vi.useFakeTimers({ now: 0 });
  const told: string[] = [];
  let admit: (() => void) | undefined;
  const run = new WorkflowRun(workflow, {
    store: nowhere,
    admission: {
      acquire: () => new Promise((resolve) => (admit = resolve)),
      release: () => void told.push('released'),
      turn: async () => {},
    },
    async runStep({ nodeName }, { onRunning }) {
      told.push(nodeName);
      onRunning();
      if (nodeName === 'wf[0].a') await new Promise((resolve) => setTimeout(resolve, 3_600_000));
      return { phase: 'Succeeded' };
    },
  });
  await vi.runAllTimersAsync();
  expect(told).toEqual(['wf[0].a', 'released']);

  admit?.();
  await vi.runAllTimersAsync();
  expect((await run.finished).status.phase).toBe('Succeeded');
  expect(told).toContain('wf[1].b');
});

test("a step's clean-up runs once, and only after a save that stored its result", async () => {
  const workflow = await workflowOf({ steps: [[step('a')]] });
  const log: string[] = [];
  await new WorkflowRun(workflow, {
    store: {
      save(changed, snapshot) {
        if (!changed.some(({ type, phase }) => type === 'Pod' && phase === 'Succeeded')) return undefined;
        log.push(log.length === 0 ? 'amended' : 'stored');
        return log.length === 1
          ? { workflow, status: { ...snapshot().status, phase: 'Running' } }
          : undefined;
      },
    },
    async runStep(_start, { afterStored }) {
      afterStored(({ phase }) => void log.push(`cleaned up after ${phase}`));
      return { phase: 'Succeeded' };
    },
  }).finished;
  expect(log).toEqual(['amended', 'stored', 'cleaned up after Succeeded']);
});

test("a run takes all its times from its runtime's clock", async () => {
  let now = 0;
  const clock = {
    now: () => now,
    setAlarm(at, ring) {
      now = at;
      queueMicrotask(ring);
      return () => {};
    },
  };
  const workflow = await workflowOf({ suspend: { duration: '48h' } });
  const { status } = await new WorkflowRun(workflow, { store: nowhere, runStep: untilCancelled, clock })
    .finished;
  expect(status).toMatchObject({ phase: 'Succeeded', finishedAt: '1970-01-03T00:00:00Z' });
});

test.for([
  [async () => 'from the ConfigMap', { phase: 'Succeeded' }, ['from the ConfigMap']],
  [
    () => Promise.reject(new BelayError('ApiRefused', 'forbidden')),
    { phase: 'Error', message: 'forbidden' },
    [],
  ],
] as const)(
  'a request goes to the handler of its kind, and is released afterwards (%#)',
  async ([handle, end, flags]) => {
    const parameters = [{ name: 'p', valueFrom: { configMapKeyRef: { name: 'settings', key: 'k' } } }];
    const workflow = await workflowOf(
      { resource: { action: 'get', flags: ['{{workflow.parameters.p}}'] } },
      { arguments: { parameters } },
    );
    const [seen, release] = [[], vi.fn()];
    const { status } = await new WorkflowRun(workflow, {
      store: nowhere,
      requests: { configMapKey: { handle, release } },
      async runStep(start) {
        seen.push(...start.step.flags);
        return { phase: 'Succeeded' };
      },
    }).finished;
    expect([status, seen]).toMatchObject([end, flags]);
    expect(release.mock.calls).toEqual([[{ kind: 'configMapKey', name: 'settings', key: 'k' }]]);
  },
);
