import { once } from 'node:events';
import { PassThrough, Readable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { BelayError, readAtMost } from '@belay/core';
import { openPromise } from 'yauzl';
import { ZipFile } from 'yazl';
import type { Entry } from './entry.ts';

const [typeBits, linkType, fileType, folderType] = [0o170000, 0o120000, 0o100000, 0o040000];

/** It needs a file, because a zip's table of contents is at its end. */
export async function* zipEntriesOf(file: string): AsyncGenerator<Entry> {
  const zip = await openPromise(file);
  for await (const entry of zip.eachEntry()) {
    const { fileName: path, uncompressedSize: size, externalFileAttributes } = entry;
    const mode = externalFileAttributes >>> 16;
    const type = path.endsWith('/') ? 'folder' : (mode & typeBits) === linkType ? 'symlink' : 'file';
    const content = await zip.openReadStreamPromise(entry);
    const target = type === 'symlink' ? await readAtMost(content, 4096) : '';
    if (target === undefined) throw new BelayError('ArtifactFailed', `the link '${path}' is too long`);
    yield { path, type, mode, size, modified: entry.getLastModDate(), target: target.toString(), content };
    content.destroy();
  }
}

/** Takes files, folders and symbolic links. */
export async function* zipOf(entries: AsyncIterable<Entry>): AsyncGenerator<Buffer> {
  const zip = new ZipFile();
  // Not `Readable.from`, whose `destroy` waits for the next chunk, which a failed zip never gives.
  const output = zip.outputStream.pipe(new PassThrough());
  const add = async (): Promise<void> => {
    for await (const { path, type, mode, size, modified: mtime, target, content } of entries) {
      if (path.includes('\\'))
        throw new BelayError('ArtifactFailed', `a zip would make a folder of the backslash in '${path}'`, {
          remedy: 'Rename it, or use archive.tar.',
        });
      const permissions = mode & 0o777;
      if (type === 'folder') zip.addEmptyDirectory(path, { mtime, mode: folderType | permissions });
      else if (type === 'symlink')
        zip.addBuffer(Buffer.from(target), path, { mtime, mode: linkType | 0o777 });
      else {
        const stream = Readable.from(content, { objectMode: false });
        zip.addReadStream(stream, path, { mtime, size, mode: fileType | permissions });
        await Promise.race([finished(stream), closed]);
        if (output.destroyed) return void stream.destroy();
      }
    }
    zip.end();
  };
  const closed = once(output, 'close').catch(() => {});
  zip.on('error', (error: Error) => output.destroy(error));
  add().catch((error: unknown) => output.destroy(error instanceof Error ? error : undefined));
  yield* output;
}
