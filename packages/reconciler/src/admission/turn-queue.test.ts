import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, test, vi } from 'vitest';
import { useFakeClock } from '../replica.fixture.ts';
import { TurnQueue } from './turn-queue.ts';
import { Usage } from './usage.ts';

/** Each workflow takes turns without end, which cost it `cost` and are `gap` apart. Time passes only on the fake clock. */
async function share(workflows: { namespace: string; cost: number; gap?: number }[]) {
  useFakeClock();
  const queue = new TurnQueue();
  const [measureFrom, end] = [performance.now() + 6000, performance.now() + 9000];
  let running = workflows.length;
  let turns = 0;
  const results = workflows.map(async ({ namespace, cost, gap }) => {
    const taker = { namespace, usage: new Usage() };
    const waits: number[] = [];
    while (performance.now() < end) {
      const askedAt = performance.now();
      await queue.take(taker);
      turns++;
      if (askedAt > measureFrom) waits.push(performance.now() - askedAt);
      vi.advanceTimersByTime(cost);
      await (gap ? new Promise((resolve) => setTimeout(resolve, gap)) : undefined);
    }
    running--;
    return { share: (waits.length * cost) / 3000, longestWait: Math.max(...waits) };
  });
  for (let before = -1; ; before = turns) {
    await nextTurn();
    await nextTurn();
    if (running === 0) return Promise.all(results);
    if (turns === before) vi.advanceTimersByTime(1);
  }
}

const greedy = { namespace: 'greedy', cost: 10 };

test('a heavy workflow that is alone has all of the time', async () => {
  const [alone] = await share([greedy]);
  expect(alone?.share).toBeGreaterThan(0.95);
});

test('heavy workflows share equally', async () => {
  const [first, second] = await share([greedy, greedy]);
  expect(first?.share).toBeCloseTo(second?.share ?? 0, 1);
});

test.for(['other', 'greedy'])(
  'a light workflow in the namespace %s waits for at most one turn of ten heavy ones, which are not starved',
  async (namespace) => {
    const [light, ...heavy] = await share([{ namespace, cost: 1, gap: 15 }, ...Array(10).fill(greedy)]);
    const total = heavy.reduce((sum, each) => sum + each.share, 0);
    expect(light?.longestWait).toBeLessThanOrEqual(greedy.cost);
    expect(total).toBeGreaterThan(0.08);
    expect(total).toBeLessThan(0.12);
  },
);
