import { afterEach, expect, test, vi } from 'vitest';
import { step, workflowOf } from '../workflow.fixture.ts';
import { RestingEngine } from './resting-engine.ts';

afterEach(() => vi.useRealTimers());

async function tell(engine, event) {
  const transitions = [];
  for await (const transition of engine.apply(event)) transitions.push(structuredClone(transition));
  return transitions;
}

const startsIn = (transitions) =>
  transitions.flatMap(({ effects }) => effects).filter(({ type }) => type === 'start');

/** Fails every other step once, and gives all that the engine said. */
async function play(workflow, between) {
  vi.useFakeTimers({ now: 1_700_000_000_123, toFake: ['Date'] });
  const engine = new RestingEngine(workflow, {});
  const said = await tell(engine, { type: 'tick' });
  for (let index = 0; !engine.finished;) {
    between(engine);
    vi.setSystemTime(Date.now() + 417);
    const start = startsIn(said)[index];
    const phase = start?.nodeName.endsWith('0(0)') ? 'Failed' : 'Succeeded';
    said.push(
      ...(await tell(engine, start ? { type: 'finished', node: start.node, phase } : { type: 'tick' })),
    );
    if (start) index++;
  }
  return { said, end: engine.snapshot() };
}

test('an engine that rests between all events says exactly what one that never rests does', async () => {
  const timed = {
    name: 'timed',
    inline: { resource: { action: 'get', flags: ['{{workflow.duration}}', '{{=sprig.uuidv4()}}'] } },
  };
  const workflow = await workflowOf(
    { steps: [[step('a0'), step('a1')], [timed]] },
    { retryStrategy: { limit: 1, backoff: { duration: '2s' } } },
  );
  const rested = await play(workflow, (engine) => engine.rest());
  expect(rested).toEqual(await play(workflow, () => {}));
  expect([rested.end.status.phase, startsIn(rested.said).length]).toEqual(['Succeeded', 4]);
});

test('it wakes from a decision that took several pieces', async () => {
  const engine = new RestingEngine(
    await workflowOf({ steps: [[{ ...step('a'), withSequence: { count: '700' } }]] }),
    {},
  );
  const pieces = await tell(engine, { type: 'tick' });
  const before = engine.snapshot();
  engine.rest();
  expect(() => engine.snapshot()).toThrow('resting');
  expect(startsIn(await tell(engine, { type: 'tick' }))).toEqual([]);
  expect([pieces.length > 1, engine.snapshot()]).toEqual([true, before]);
});

test('with a long history it stays awake, and goes on from where it is', async () => {
  const engine = new RestingEngine(await workflowOf({ steps: [[step('a')]] }), {});
  const [{ node }] = startsIn(await tell(engine, { type: 'tick' }));
  for (let count = 0; count < 2001; count++)
    await tell(engine, { type: 'progress', node, message: `${count}` });
  engine.rest();
  expect(engine.snapshot().status.nodes?.[node]?.message).toBe('2000');
});

test('slow work is cut into pieces by the clock, and is replayed in the same pieces', async () => {
  const workflow = await workflowOf({ steps: [[{ ...step('a'), withSequence: { count: '50' } }]] });
  const piecesAt = async (pace: number) => {
    let now = 0;
    const engine = new RestingEngine(workflow, {}, { now: () => (now += pace), setAlarm: () => () => {} });
    const { length } = await tell(engine, { type: 'tick' });
    const before = engine.snapshot();
    engine.rest();
    expect(startsIn(await tell(engine, { type: 'tick' }))).toEqual([]);
    expect([before.status.progress, engine.snapshot()]).toEqual(['0/50', before]);
    return length;
  };
  expect(await piecesAt(0)).toBe(1);
  expect(await piecesAt(5)).toBeGreaterThan(10);
});
