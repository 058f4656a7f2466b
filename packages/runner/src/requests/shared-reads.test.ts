import { expect, test, vi } from 'vitest';
import { SharedReads } from './shared-reads.ts';

const never = new AbortController().signal;

test('readers in one tick share a read, and a later one does not', async () => {
  const reads = new SharedReads<number>();
  let sent = 0;
  const read = (key: string) => reads.read(key, never, async () => ++sent);
  expect(await Promise.all(['a', 'a', 'b', 'a'].map(read))).toEqual([1, 1, 2, 1]);
  expect(await read('a')).toBe(3);
});

test('a read is aborted only when its last reader has gone', async () => {
  const reads = new SharedReads();
  const send = vi.fn((_signal: AbortSignal) => new Promise(() => {}));
  const readers = [new AbortController(), new AbortController()];
  const all = Promise.allSettled(readers.map(({ signal }) => reads.read('a', signal, send)));
  const aborted = readers.map((reader) => {
    reader.abort();
    return send.mock.calls[0]?.[0].aborted;
  });
  expect(aborted).toEqual([false, true]);
  expect(await reads.read('a', never, async () => 'fresh')).toBe('fresh');
  expect(await all).toMatchObject([{ status: 'rejected' }, { status: 'rejected' }]);
});
