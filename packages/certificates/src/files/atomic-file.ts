import { isUtf8 } from 'node:buffer';
import { randomBytes } from 'node:crypto';
import { existsSync, lstatSync, realpathSync } from 'node:fs';
import { access, constants, mkdir, readFile, stat } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { BelayError, messageOf, readBytes, systemCodeOf } from '@belay/core';
import { writeFile } from 'atomically';
import { refusal } from '../errors.ts';

export interface ReplaceOptions {
  /** Whether only the owner may read the file. Otherwise an existing file keeps its mode. */
  readonly secret: boolean;
  /** Where the old content is copied first, unless an earlier attempt has done that. */
  readonly backup?: string | undefined;
}

/** Atomic: an interruption leaves either the old content or the new. A symbolic link is followed. */
export async function replaceFile(
  path: string,
  content: string | Buffer,
  { secret, backup }: ReplaceOptions,
): Promise<void> {
  const exists = existsSync(path);
  if (exists && backup !== undefined && !existsSync(backup))
    await replaceFile(backup, await readFile(path), { secret: true });
  try {
    await mkdir(dirname(path), { recursive: true, mode: secret ? 0o700 : 0o755 });
    // An existing key file may be readable by a group on purpose, but a file that gains its first key is made private.
    const keepsMode = exists && (!secret || (await readFile(path)).includes('PRIVATE KEY'));
    await writeFile(path, content, { tmpCreate, ...(!keepsMode && { mode: secret ? 0o600 : 0o644 }) });
  } catch (cause) {
    throw new BelayError('RotationStalled', `cannot write it: ${messageOf(cause)}`, {
      object: path,
      remedy: 'Make it and its folder writable, then run the same command again.',
      cause,
    });
  }
}

/** The temporary file's name starts with a dot, or a kubelet would run it as a static pod. */
function tmpCreate(path: string): string {
  return join(dirname(path), `.belay-${randomBytes(8).toString('hex')}.tmp`);
}

/** Throws unless `replaceFile` could write there without replacing a symbolic link. */
export async function checkWritable(path: string): Promise<void> {
  let existing = realPathOf(path);
  while (!existsSync(existing)) {
    if (
      existsSync(dirname(existing)) &&
      (await stat(dirname(existing))).isDirectory() &&
      lstatSync(existing, { throwIfNoEntry: false })
    )
      throw refusal(path, 'it is a symbolic link to nothing', 'Create what it points to, or remove it.');
    existing = dirname(existing);
  }
  const [isThere, stats] = [existsSync(path), await stat(existing)];
  if (isThere ? !stats.isFile() : !stats.isDirectory())
    throw refusal(
      path,
      isThere ? 'it is not a regular file' : `${existing} is not a folder`,
      'Check its path.',
    );
  const folder = isThere ? dirname(existing) : existing;
  await access(folder, constants.W_OK).catch((cause: unknown) => {
    throw refusal(path, `cannot write in ${folder} (${systemCodeOf(cause)})`, 'Make that folder writable.');
  });
}

/** The path with symbolic links resolved, as far as it exists. */
export function realPathOf(path: string): string {
  return existsSync(path) ? realpathSync(path) : join(realPathOf(dirname(path)), basename(path));
}

/** The text of a file that is to be edited, with its byte order mark. */
export async function readEditableText(path: string): Promise<string> {
  const bytes = await readBytes(path);
  if (isUtf8(bytes)) return bytes.toString();
  throw new BelayError('UnreadableFile', 'this is not UTF-8 text, so Belay cannot edit it', {
    object: path,
    remedy: 'Save the file as UTF-8.',
  });
}
