import { afterEach, expect, test, vi } from 'vitest';
import { WorkflowRun, type Performer } from './run.ts';
import { step, workflowOf } from './workflow.fixture.ts';

const nowhere = { save() {} };
const untilCancelled: Performer = (_start, { signal }) =>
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
    async perform() {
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
    perform: async () => ({ phase: 'Succeeded' }),
  }).finished;
  expect(saves).toBeLessThanOrEqual(3);
});

test('a deadline cancels the step, however far off it is', async () => {
  const days = 40 * 24 * 3600;
  const workflow = await workflowOf({ steps: [[step('a')]] }, { activeDeadlineSeconds: days });
  vi.useFakeTimers({ now: 0 });
  const run = new WorkflowRun(workflow, { store: nowhere, perform: untilCancelled });
  await vi.runAllTimersAsync();
  expect((await run.finished).status).toMatchObject({ phase: 'Failed', finishedAt: '1970-02-10T00:00:00Z' });
});

test('a store that fails ends the run and cancels its steps', async () => {
  const signals: AbortSignal[] = [];
  const run = new WorkflowRun(await workflowOf({ steps: [[step('a')]] }), {
    store: { save: () => (signals.length > 0 ? Promise.reject(new Error('disk full')) : undefined) },
    perform(start, supervision) {
      signals.push(supervision.signal);
      supervision.onProgress('waiting');
      return untilCancelled(start, supervision);
    },
  });
  await expect(run.finished).rejects.toThrow('disk full');
  expect(signals.map(({ aborted }) => aborted)).toEqual([true]);
});

test('a performer that throws makes its node an Error', async () => {
  const perform = () => Promise.reject(new TypeError('oops'));
  const { status } = await new WorkflowRun(await workflowOf({ steps: [[step('a')]] }), {
    store: nowhere,
    perform,
  }).finished;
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
    perform({ nodeName }) {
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

test('a run gives its place up to wait, and goes on from a rest only when it has one again', async () => {
  const workflow = await workflowOf({ steps: [[step('a')], [step('b')]] });
  vi.useFakeTimers({ now: 0 });
  const told: string[] = [];
  let admit: (() => void) | undefined;
  const run = new WorkflowRun(workflow, {
    store: nowhere,
    place: {
      take: () => new Promise((resolve) => (admit = resolve)),
      giveUp: () => void told.push('gave up'),
    },
    async perform({ nodeName }, { onRunning }) {
      told.push(nodeName);
      onRunning();
      if (nodeName === 'wf[0].a') await new Promise((resolve) => setTimeout(resolve, 3_600_000));
      return { phase: 'Succeeded' };
    },
  });
  await vi.runAllTimersAsync();
  expect(told).toEqual(['wf[0].a', 'gave up']);

  admit?.();
  await vi.runAllTimersAsync();
  expect((await run.finished).status.phase).toBe('Succeeded');
  expect(told).toContain('wf[1].b');
});
