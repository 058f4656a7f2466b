import { setImmediate } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { WavePermits } from './permits.ts';

const isSettled = (promise: Promise<unknown>) =>
  Promise.race([promise.then(() => true), setImmediate(false)]);

test('one cluster that is away passes its place on, and a second does not', async () => {
  const permits = new WavePermits(1);
  const first = await permits.acquire(undefined);
  const [second, third] = [permits.acquire(undefined), permits.acquire(undefined)];
  expect(await isSettled(first.regain(undefined))).toBe(true);
  expect(await isSettled(second)).toBe(false);

  await first.giveUp(undefined);
  const givenUp = (await second).giveUp(undefined);
  expect([await isSettled(givenUp), await isSettled(third)]).toEqual([false, false]);
  first[Symbol.dispose]();
  expect([await isSettled(givenUp), await isSettled(third)]).toEqual([true, true]);
});

test('a cluster that is back waits for one place, however many components ask', async () => {
  const permits = new WavePermits(1);
  const first = await permits.acquire(undefined);
  await first.giveUp(undefined);
  const second = await permits.acquire(undefined);
  const regained = Promise.all([first.regain(undefined), first.regain(undefined)]);
  expect(await isSettled(regained)).toBe(false);
  second[Symbol.dispose]();
  await regained;

  const third = permits.acquire(undefined);
  expect(await isSettled(third)).toBe(false);
  first[Symbol.dispose]();
  expect(await isSettled(third)).toBe(true);
});
