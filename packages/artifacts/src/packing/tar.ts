import { Readable } from 'node:stream';
import { extract } from 'tar-stream';
import type { Entry } from './entry.ts';

const types: Readonly<Record<string, Entry['type']>> = {
  file: 'file',
  'contiguous-file': 'file',
  directory: 'folder',
  symlink: 'symlink',
  link: 'hardlink',
};

/** Ends only once all of `chunks` has been read without an error. */
export async function* entriesOf(chunks: AsyncIterable<Buffer>): AsyncGenerator<Entry> {
  const source = Readable.from(chunks, { objectMode: false });
  // Its types leave the second option out. Without it, a tar from before POSIX is refused.
  const options = { highWaterMark: 2 ** 16, allowUnknownFormat: true };
  const parser = extract(options);
  source.on('error', (error) => parser.destroy(error)).pipe(parser);
  try {
    for await (const content of parser) {
      const { name: path, type, mode, size, mtime: modified, linkname } = content.header;
      yield {
        path,
        type: types[type ?? ''] ?? 'other',
        mode,
        size,
        modified,
        target: linkname ?? '',
        content: buffersOf(content),
      };
      content.resume();
    }
  } catch (error) {
    throw source.errored ?? error;
  } finally {
    source.destroy();
  }
}

async function* buffersOf(chunks: AsyncIterable<unknown>): AsyncGenerator<Buffer> {
  for await (const chunk of chunks) if (Buffer.isBuffer(chunk)) yield chunk;
}

/** Whether these bytes begin with a header whose checksum is right. */
export function startsLikeTar(bytes: Buffer): boolean {
  const [at, length, size] = [148, 8, 512];
  const sum = bytes
    .subarray(0, size)
    .reduce((total, byte, index) => total + (index >= at && index < at + length ? 32 : byte), 0);
  return bytes.length >= size && sum === Number.parseInt(bytes.toString('latin1', at, at + length), 8);
}
