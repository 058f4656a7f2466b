import { setImmediate as tick } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { expect, test } from 'vitest';
import { mapConcurrently, Semaphore } from './concurrency.ts';

test('permits go out in order, and a second release frees nothing', async () => {
  const semaphore = new Semaphore(1);
  const release = await semaphore.acquire();
  const granted = [];
  for (const name of ['a', 'b']) void semaphore.acquire().then(() => granted.push(name));
  release();
  release();
  await tick();
  expect(granted).toEqual(['a']);
});

test('waiters that abort reject at once and keep no permit', async () => {
  const semaphore = new Semaphore(1);
  const release = await semaphore.acquire();
  const stop = new AbortController();
  const waiters = Array.from({ length: 5000 }, () => semaphore.acquire(stop.signal).catch(String));
  stop.abort('stopped');
  expect(new Set(await Promise.all(waiters))).toEqual(new Set(['stopped']));
  release();
  await expect(semaphore.run(() => Promise.reject(new Error('failed')))).rejects.toThrow('failed');
  expect(await semaphore.run(async () => 'ran')).toBe('ran');
});

test('results keep the order of the items', async () => {
  const slowFirst = async (ticks) => {
    for (let left = ticks; left > 0; left--) await tick();
    return ticks;
  };
  expect(await mapConcurrently([3, 2, 1], 2, slowFirst)).toEqual([3, 2, 1]);
});

test('after a rejection no call starts, and running calls end first', async () => {
  const ended = [];
  const work = async (item) => {
    if (item === 'fails') throw new Error(item);
    ended.push(await tick(item));
  };
  await expect(mapConcurrently(['slow', 'fails', 'late'], 2, work)).rejects.toThrow('fails');
  expect(ended).toEqual(['slow']);
});

test('a waiter that aborts does not keep its reason alive while the permit is held', async () => {
  setFlagsFromString('--expose-gc');
  const semaphore = new Semaphore(1);
  const release = await semaphore.acquire();
  const abortOne = async () => {
    const [stop, reason] = [new AbortController(), {}];
    const waiter = semaphore.acquire(stop.signal).catch(() => {});
    stop.abort(reason);
    await waiter;
    return new WeakRef(reason);
  };
  const reason = await abortOne();
  await tick();
  runInNewContext('gc')();
  expect(reason.deref()).toBeUndefined();
  release();
});
