import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { gunzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { inBlocks } from '../stores/parts.ts';
import { gzip } from './gzip.ts';
import { unpack } from './unpack.ts';

const chunks = fc
  .array(fc.tuple(fc.nat(700_000), fc.string({ minLength: 1 })), { maxLength: 6 })
  .map((sizes) => sizes.map(([size, fill]) => Buffer.alloc(size, fill)));

test('any chunks come out of gzip as they went in', async () => {
  const property = fc.asyncProperty(chunks, fc.integer({ min: -2, max: 9 }), async (input, level) =>
    gunzipSync(await buffer(gzip(Readable.from(input), level))).equals(Buffer.concat(input)),
  );
  await expect(fc.assert(property, { seed: 15, numRuns: 25 })).resolves.toBeUndefined();
});

test('blocks have the sizes that are asked for, but for the last', async () => {
  const blocks = await Readable.from(
    inBlocks(Readable.from(['abcd', '', 'e', 'fgh'].map((text) => Buffer.from(text))), (index) => index + 2),
  ).toArray();
  expect(blocks.map(String)).toEqual(['ab', 'cde', 'fgh']);
});

/** An entry is `path`, `path -> symlink` or `path = hardlink`. `OUT` is a folder beside the one that is unpacked into. */
async function unpacked(lines: readonly string[], content = [Buffer.from('x')]) {
  const root = mkdtempSync(join(tmpdir(), 'belay-unpack-'));
  onTestFinished(() => rmSync(root, { recursive: true }));
  const entries = lines.map((line) => {
    const [path, arrow, target = ''] = line.replaceAll('OUT', root).split(' ');
    return {
      path,
      type: { '->': 'symlink', '=': 'hardlink' }[arrow ?? ''] ?? 'file',
      target,
      mode: 0o644,
      content: Readable.from(content),
    };
  });
  const error = await unpack(Readable.from(entries), join(root, 'in'), {
    ratio: 0,
    packedBytes: () => 1,
  }).then(() => undefined, String);
  return { error, root, beside: readdirSync(root) };
}

test.for([
  [['../out'], 'leads out'],
  [['a/../../out'], 'leads out'],
  [['a -> OUT', 'a/out'], 'both a link and'],
  [['a -> ..', 'a/out -> x'], 'both a link and'],
  [['a -> OUT/out', 'a'], 'both a link and'],
  [['a = ../out'], 'leads out'],
  [['a -> /etc/hostname', 'b = a'], 'ENOENT'],
  [['b = /etc/hostname'], 'ENOENT'],
  [['\uFFFD'], 'not UTF-8'],
] as const)('the archive %j is refused, and writes nothing outside', async ([lines, message]) => {
  expect(await unpacked(lines)).toMatchObject({ error: expect.stringContaining(message), beside: ['in'] });
});

test('an absolute name counts from the folder', async () => {
  const { root, beside } = await unpacked(['/out']);
  expect([beside, readFileSync(join(root, 'in/out'), 'utf8')]).toEqual([['in'], 'x']);
});

test('what is past the limit is not written', async () => {
  // Its pages are never touched, so it takes no memory.
  const { error, root } = await unpacked(['zeros'], [Buffer.alloc(2 ** 30)]);
  expect([error, readFileSync(join(root, 'in/zeros')).length]).toEqual([
    expect.stringContaining('belay/max-unpack-ratio'),
    0,
  ]);
});
