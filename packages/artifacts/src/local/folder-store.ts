import { hash, randomUUID } from 'node:crypto';
import { createReadStream, type Stats } from 'node:fs';
import { mkdir, readdir, readFile, rename, rm, stat, writeFile } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import { systemCodeOf } from '@belay/core';
import { placeIn } from '../packing/unpack.ts';
import type { ObjectStore } from '../stores/store.ts';

/** Has a file for each object, which is named by the SHA-256 of the object's path and holds its owner. */
const ownersFolder = '.belay-owners-v1';

/** A folder of this machine's as a store. A key is a path in it. */
export function folderStore(folder: string): Required<Omit<ObjectStore, 'close'>> {
  const find = (key: string): Promise<Stats | undefined> => stat(placeIn(folder, key)).catch(unlessMissing);
  const ownerFile = (key: string): string =>
    join(folder, ownersFolder, hash('sha256', relative(folder, placeIn(folder, key))));
  return {
    get: async (key) => ((await find(key))?.isFile() ? createReadStream(placeIn(folder, key)) : undefined),
    async put(key, content, owner) {
      const path = placeIn(folder, key);
      await mkdir(key.endsWith('/') ? path : dirname(path), { recursive: true, mode: 0o700 });
      if (key.endsWith('/')) return;
      const partial = join(dirname(path), `.partial-${randomUUID()}`);
      try {
        await writeFile(partial, Buffer.isBuffer(content) ? content : content(), { mode: 0o600 });
        await mkdir(join(folder, ownersFolder), { recursive: true, mode: 0o700 });
        await writeFile(ownerFile(key), owner);
        await rename(partial, path);
      } finally {
        await rm(partial, { force: true });
      }
    },
    folders: {
      async *list(prefix) {
        if (!(await find(prefix))?.isDirectory()) return;
        const entries = await readdir(placeIn(folder, prefix), { recursive: true, withFileTypes: true });
        yield prefix;
        yield* entries
          .flatMap((entry) => (entry.isFile() ? relative(folder, join(entry.parentPath, entry.name)) : []))
          .filter((key) => dirname(key) !== ownersFolder)
          .toSorted();
      },
      ownerOf: async (key) =>
        (await find(key))?.isFile()
          ? ((await readFile(ownerFile(key), 'utf8').catch(unlessMissing)) ?? '')
          : undefined,
      delete: (key) =>
        Promise.all([placeIn(folder, key), ownerFile(key)].map((path) => rm(path, { force: true }))),
    },
  };
}

function unlessMissing(error: unknown): undefined {
  if (!['ENOENT', 'ENOTDIR'].includes(systemCodeOf(error) ?? '')) throw error;
}
