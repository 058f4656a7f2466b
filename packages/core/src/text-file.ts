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
  const source: AsyncIterable<Buffer> = path === '-' ? process.stdin : createReadStream(path);
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of source) {
      size += chunk.length;
      if (size > limits.bytes) break;
      chunks.push(chunk);
    }
  } catch (cause) {
    const reason = reasons[systemCodeOf(cause) ?? ''] ?? messageOf(cause);
    throw new BelayError('UnreadableFile', reason, { object: path, remedy: 'Check the path.', cause });
  }
  if (size > limits.bytes) throw tooLarge().about(path);
  return Buffer.concat(chunks);
}

/** The text of a file, or of standard input for `-`: UTF-8, or UTF-16 with a byte order mark. */
export async function readTextFile(path: string): Promise<string> {
  const bytes = await readBytes(path);
  const text = legacyHookDecode(bytes);
  // The decoder marks damage with U+FFFD, which a sound file may hold too.
  const sound = isUtf8(bytes) || getBOMEncoding(bytes)?.startsWith('utf-16');
  const damage = text.search(sound ? /\0/ : /[\0\uFFFD]/);
  if (damage === -1) return text;
  throw new BelayError('UnreadableFile', 'this is not UTF-8 text', {
    object: path,
    position: positionAt(text, damage),
    remedy: 'Save the file as UTF-8.',
  });
}

export function tooLarge(): BelayError {
  return new BelayError('LimitExceeded', `larger than the limit of ${limits.bytes / 2 ** 20} MiB`, {
    remedy: 'Split it.',
  });
}
