import { setImmediate as nextTurn } from 'node:timers/promises';
import { BelayError } from '@belay/core';
import { expect, test } from 'vitest';
import { LockTable } from './lock-table.ts';

function tableOf() {
  const granted: string[] = [];
  let resize = (_size: number) => {};
  const table = new LockTable(async ({ name }, onSize) => {
    if (name === 'absent') throw new BelayError('InvalidWorkflow', 'no size');
    (resize = onSize)(2);
  });
  const ask = (holder: string, ids: string, rank = {}) => {
    const locks = ids
      .split(' ')
      .map((id) => ({ id, limit: id.length > 1 ? { namespace: 'n', name: id, key: 'k' } : undefined }));
    const listener = {
      onGranted: () => void granted.push(holder),
      onFailed: (error) => void granted.push(error.message),
      onWaiting() {},
    };
    return table.request(
      { holder: `n/${holder}`, locks, held: false, priority: 0, since: '', ...rank },
      listener,
    );
  };
  const after = async (act: () => unknown) => {
    act();
    await nextTurn();
    await nextTurn();
    return granted.splice(0);
  };
  return { table, ask, after, resize: (size: number) => resize(size) };
}

test('after a rebuild, holders keep their locks, and waiters go by priority and then by age', async () => {
  const { table, ask, after } = tableOf();
  const resume = table.pause();
  expect(await after(() => [ask('young', 'a', { since: '3' }), ask('old', 'a', { since: '1' })])).toEqual([]);
  table.restore(
    'n/first',
    new Map([
      ['n/first', ['a']],
      ['n/copied', ['a']],
    ]),
  );
  expect(await after(() => [ask('urgent', 'a', { since: '9', priority: 1 }), resume()])).toEqual([]);
  expect(await after(() => table.retainOnly('n/first', new Set()))).toEqual(['urgent']);
  expect(await after(() => table.release('n/urgent'))).toEqual(['old']);
  expect(await after(() => table.restore('n/old', new Map()))).toEqual(['young']);
});

test('a semaphore follows its size, and one without a size fails its waiters', async () => {
  const { ask, after, resize } = tableOf();
  expect(await after(() => ['1', '2', '3', '4'].map((holder) => ask(holder, 'pool')))).toEqual(['1', '2']);
  expect(await after(() => resize(3))).toEqual(['3']);
  expect(await after(() => ask('5', 'absent'))).toEqual(['no size']);
});

test('one that needs two locks is not starved, and does not block the workflow that it waits for', async () => {
  const { table, ask, after } = tableOf();
  expect(await after(() => [ask('holder', 'a'), ask('both', 'a b'), ask('later', 'b')])).toEqual(['holder']);
  expect(await after(() => ask('holder/step', 'b'))).toEqual(['holder/step']);
  expect(await after(() => table.restore('n/holder', new Map()))).toEqual(['both']);
});
