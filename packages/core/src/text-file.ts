import { isUtf8 } from 'node:buffer';
import { createReadStream } from 'node:fs';
import { getBOMEncoding, legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { BelayError, messageOf, positionAt, systemCodeOf } from './error.ts';
import { limits } from './limits.ts';

const reasons: Readonly<Record<string, string>> = {
  ENOENT: 'no such file',
  EISDIR: 'this is a folder, not a file',
  EACCES: 'permission denied',
};

/** The bytes of a file, or of standard input for `-`. Stops reading at the size limit. */
export async function readBytes(path: string): Promise<Buffer> {
  const source = path === '-' ? process.stdin : createReadStream(path);
  const bytes = await readAtMost(source, limits.bytes).catch((cause: unknown) => {
    const reason = reasons[systemCodeOf(cause) ?? ''] ?? messageOf(cause);
    throw new BelayError('UnreadableFile', reason, { object: path, remedy: 'Check the path.', cause });
  });
  if (bytes === undefined) throw tooLarge().about(path);
  return bytes;
}

/** All of a stream, or undefined as soon as it exceeds the limit. */
export async function readAtMost(stream: AsyncIterable<Buffer>, limit: number): Promise<Buffer | undefined> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream) {
    if ((size += chunk.length) > limit) return undefined;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** The text of a file, or of standard input for `-`: UTF-8, or UTF-16 with a byte order mark. */
export async function readTextFile(path: string): Promise<string> {
  const bytes = await readBytes(path);
  const text = legacyHookDecode(bytes);
  // The decoder replaces invalid bytes with U+FFFD, which a valid file may hold too.
  const isValid = isUtf8(bytes) || getBOMEncoding(bytes)?.startsWith('utf-16');
  const invalidAt = text.search(isValid ? /\0/ : /[\0\uFFFD]/);
  if (invalidAt === -1) return text;
  throw new BelayError('UnreadableFile', 'this is not UTF-8 text', {
    object: path,
    position: positionAt(text, invalidAt),
    remedy: 'Save the file as UTF-8.',
  });
}

export function tooLarge(): BelayError {
  return new BelayError('LimitExceeded', `larger than the limit of ${limits.bytes / 2 ** 20} MiB`, {
    remedy: 'Split it.',
  });
}
