import { existsSync } from 'node:fs';
import { mkdir, readFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { BelayError, messageOf } from '@belay/core';
import { writeFile } from 'atomically';

export interface Manner {
  /** Whether it is for its owner alone. */
  readonly secret: boolean;
  /** Where the old content goes first, unless an earlier try has put it there. */
  readonly backup?: string | undefined;
}

/** Leaves either the old content or the new, whenever it is cut off. A link is followed. */
export async function replaceFile(
  path: string,
  content: string | Buffer,
  { secret, backup }: Manner,
): Promise<void> {
  const exists = existsSync(path);
  if (exists && backup !== undefined && !existsSync(backup))
    await replaceFile(backup, await readFile(path), { secret: true });
  try {
    await mkdir(dirname(path), { recursive: true, mode: secret ? 0o700 : 0o755 });
    // A key file may be meant for a group, but a file that had no key before is not.
    const keepsMode = exists && (!secret || (await readFile(path)).includes('PRIVATE KEY'));
    await writeFile(path, content, keepsMode ? {} : { mode: secret ? 0o600 : 0o644 });
  } catch (cause) {
    throw new BelayError('RotationStalled', `cannot write it: ${messageOf(cause)}`, {
      object: path,
      remedy: 'Make it and its folder writable, then run the same command again.',
      cause,
    });
  }
}
