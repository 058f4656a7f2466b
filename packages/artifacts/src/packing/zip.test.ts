import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { zipOf } from './zip.ts';

const folder = { path: 'top', type: 'folder', mode: 0o755, size: 0, modified: new Date(), target: '' };

test.for([0, 1])('a zip fails when its source does, after %i entries and a pause', async (count) => {
  async function* entries() {
    if (count > 0) yield Object({ ...folder, content: Readable.from([]) });
    await sleep(20);
    throw new Error('cut off');
  }
  await expect(buffer(zipOf(entries()))).rejects.toThrow('cut off');
});

test('a zip fails when a file is cut off', async () => {
  async function* content() {
    yield Buffer.from('half');
    await sleep(20);
    throw new Error('cut off');
  }
  const file = { ...folder, type: 'file', size: 8, content: content() };
  await expect(buffer(zipOf(Readable.from([file])))).rejects.toThrow('cut off');
});
