import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { listenForInterrupts } from './interrupts.ts';

test('a signal that arrives twice counts once, however long the stop blocks', async () => {
  using interrupts = listenForInterrupts();
  interrupts.first.addEventListener('abort', () => {
    process.kill(process.pid, 'SIGHUP');
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 200);
  });
  process.kill(process.pid, 'SIGHUP');
  await once(interrupts.first, 'abort');
  await sleep(150);
  expect(interrupts.second.aborted).toBe(false);

  process.kill(process.pid, 'SIGHUP');
  await once(interrupts.second, 'abort');
  expect(interrupts.second.reason.message).toBe('interrupted by SIGHUP');
});
