// Writes entries into a folder, and nowhere else.
import {
  closeSync,
  constants,
  fchmodSync,
  futimesSync,
  linkSync,
  lstatSync,
  mkdirSync,
  openSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { BelayError } from '@belay/core';
import { unpackRatioAnnotation } from '@belay/workflow';
import type { Entry } from './entry.ts';

/** Any archive may unpack to this much. Beyond it, `ratio` times its own size is the limit. */
const freeBytes = 2 ** 30;
export const defaultRatio = 200;
/** What an entry counts as at least, so that there is a limit on their number too. */
const blockSize = 4096;

export interface UnpackLimit {
  readonly ratio: number;
  /** How much of the archive has been read. */
  readonly packedBytes: () => number;
}

/** The place of a name from an archive or a store. An absolute one counts from the folder. */
export function placeIn(folder: string, name: string): string {
  if (name.split('/').includes('..')) throw refusal(`'${name}' leads out of its folder`);
  if (name.includes('\uFFFD')) throw refusal(`the name '${name}' is not UTF-8`);
  return join(folder, name);
}

/**
 * The folder must be new. Symbolic links are made last, in real folders, so nothing is ever written through one. The
 * calls are synchronous because that is several times faster for many small files.
 */
export async function unpack(
  entries: AsyncIterable<Entry>,
  folder: string,
  { ratio, packedBytes }: UnpackLimit,
): Promise<void> {
  const symlinks = new Map<string, string>();
  let written = 0;
  const count = (bytes: number): void => {
    if ((written += bytes) <= freeBytes + ratio * packedBytes()) return;
    throw new BelayError('LimitExceeded', `it unpacks to more than 1 GiB and ${ratio} times its size`, {
      remedy: `If that is meant, annotate the template with a higher ${unpackRatioAnnotation}.`,
    });
  };
  mkdirSync(folder);
  for await (const { path: name, type, mode, modified, target, content } of entries) {
    const path = placeIn(folder, name);
    count(blockSize);
    mkdirSync(type === 'folder' ? path : dirname(path), { recursive: true });
    if (type === 'symlink') symlinks.set(path, target);
    if (type === 'hardlink') linkSync(placeIn(folder, target), path);
    if (type !== 'file') continue;
    const file = openSync(path, constants.O_WRONLY | constants.O_CREAT | constants.O_TRUNC, 0o600);
    try {
      for await (const chunk of content) {
        count(chunk.length);
        writeFileSync(file, chunk);
      }
      fchmodSync(file, mode & 0o777 || 0o644);
      if (modified) futimesSync(file, modified, modified);
    } finally {
      closeSync(file);
    }
  }
  for (const [path, target] of symlinks) {
    if (lstatSync(path, { throwIfNoEntry: false }))
      throw refusal(`'${relative(folder, path)}' is both a link and something else`);
    symlinkSync(target, path);
  }
}

function refusal(reason: string): BelayError {
  return new BelayError('ArtifactFailed', reason, {
    remedy: 'Fix the archive, or take it whole with archive.none.',
  });
}
