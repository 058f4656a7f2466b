import { randomBytes } from 'node:crypto';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { pack } from 'tar-stream';
import { expect, test } from 'vitest';
import { previewLimits, previewOf } from './preview.ts';

const { bytes: limit, files: mostFiles } = previewLimits;
const preview = (bytes: Buffer | string) => previewOf(Readable.from([Buffer.from(bytes)]));

async function tgz(files: Record<string, Buffer | string>) {
  const archive = pack();
  archive.entry({ name: 'out', type: 'directory' });
  for (const [name, content] of Object.entries(files)) archive.entry({ name }, content);
  archive.finalize();
  return gzipSync(await buffer(archive));
}

test.for([
  ['text', 'grüß\n', { size: 7, text: 'grüß\n', isCut: false }],
  ['nothing', '', { size: 0, text: '', isCut: false }],
  ['gzip', gzipSync('packed'), { size: 6, text: 'packed', isCut: false }],
  ['a NUL', 'a\0b', { size: 3, isCut: false }],
  ['Latin-1', Buffer.from('grüß', 'latin1'), { size: 4, isCut: false }],
  ['damaged gzip', gzipSync('packed').subarray(0, 14), { size: 14, isCut: false }],
  ['exactly the limit', 'x'.repeat(limit), { size: limit, text: 'x'.repeat(limit), isCut: false }],
  ['a character across the limit', `${'x'.repeat(limit - 1)}ü`, { text: 'x'.repeat(limit - 1), isCut: true }],
  ['gzip that expands far', gzipSync('x'.repeat(20 * limit)), { text: 'x'.repeat(limit), isCut: true }],
] as const)('one file: %s', async ([, stored, file]) => {
  expect(await preview(stored)).toEqual({ files: [file], hasMore: false });
});

test('an archive gives each of its files', async () => {
  expect(await preview(await tgz({ 'out/a.txt': 'first', 'out/b.bin': '\0', 'out/c': '' }))).toEqual({
    files: [
      { path: 'out/a.txt', size: 5, text: 'first', isCut: false },
      { path: 'out/b.bin', size: 1, isCut: false },
      { path: 'out/c', size: 0, text: '', isCut: false },
    ],
    hasMore: false,
  });
});

test('a large file in an archive is cut, and the files after it are left out', async () => {
  const text = randomBytes(limit).toString('hex');
  const { files, hasMore } = await preview(await tgz({ large: text, later: 'unseen' }));
  expect([files, hasMore]).toEqual([
    [{ path: 'large', size: text.length, text: text.slice(0, limit - 1024), isCut: true }],
    true,
  ]);
});

test('an archive of many files gives the first ones', async () => {
  const many = Object.fromEntries(Array.from({ length: mostFiles + 1 }, (_, index) => [`f${index}`, 'x']));
  const { files, hasMore } = await preview(await tgz(many));
  expect([files.length, hasMore]).toEqual([mostFiles, true]);
});

test('an endless object is read only up to the limit', async () => {
  let read = 0;
  async function* endless() {
    for (;;) yield Buffer.alloc(((read += 1024), 1024), 'x');
  }
  await previewOf(endless());
  expect(read).toBe(limit + 1024);
});
