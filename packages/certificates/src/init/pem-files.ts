import { statSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { isAbsolute, join, relative, resolve } from 'node:path';
import { BelayError, limits, readBytes, systemCodeOf } from '@belay/core';
import type { PemFile } from './discovery.ts';

/** Far more than any PKI has, so a mistaken `/` gets a quick refusal. */
const maxEntries = 2000;

/** How a plan in `folder` names a path: relative if it is inside that folder. */
export function planPathOf(path: string, folder: string): string {
  const inside = relative(folder, resolve(path));
  return inside.startsWith('..') || isAbsolute(inside) ? resolve(path) : inside || '.';
}

export async function namesIn(path: string): Promise<string[]> {
  try {
    return (await readdir(path)).filter((name) => !name.startsWith('.')).toSorted();
  } catch (cause) {
    throw new BelayError('UnreadableFile', `this folder cannot be read (${systemCodeOf(cause)})`, {
      object: path,
      remedy: 'Check the path, and that you may read it.',
      cause,
    });
  }
}

/** The files under `root` that hold PEM, apart from hidden ones. `folder` is the plan's. */
export async function readPemFiles(root: string, folder: string): Promise<PemFile[]> {
  const files: PemFile[] = [];
  const paths = (await namesIn(root)).map((name) => join(root, name));
  for (const path of paths) {
    if (paths.length > maxEntries) {
      const remedy = 'Give the folder that holds only the certificates.';
      throw new BelayError('LimitExceeded', `it has more than ${maxEntries} files`, { object: root, remedy });
    }
    const stats = statSync(path, { throwIfNoEntry: false });
    if (stats?.isDirectory()) paths.push(...(await namesIn(path)).map((name) => join(path, name)));
    if (!stats?.isFile() || stats.size > limits.bytes) continue;
    const bytes = await readBytes(path);
    const pem = [bytes.toString(), bytes.toString('utf16le')].find((text) => text.includes('-----BEGIN '));
    if (pem !== undefined) files.push({ file: planPathOf(path, folder), pem });
  }
  return files;
}
