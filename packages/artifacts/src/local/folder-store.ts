import { randomUUID } from 'node:crypto';
import { createReadStream, type Stats } from 'node:fs';
import { mkdir, readdir, rename, rm, stat, writeFile } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import { systemCodeOf } from '@belay/core';
import { placeIn } from '../packing/unpack.ts';
import type { ObjectStore } from '../stores/store.ts';

/** A folder of this machine's as a store. A key is a path in it, and objects have no owners. */
export function folderStore(folder: string): Required<Omit<ObjectStore, 'close'>> {
  const find = (key: string): Promise<Stats | void> =>
    stat(placeIn(folder, key)).catch((error: unknown) => {
      if (!['ENOENT', 'ENOTDIR'].includes(systemCodeOf(error) ?? '')) throw error;
    });
  return {
    get: async (key) => ((await find(key))?.isFile() ? createReadStream(placeIn(folder, key)) : undefined),
    async put(key, content) {
      const path = placeIn(folder, key);
      await mkdir(key.endsWith('/') ? path : dirname(path), { recursive: true, mode: 0o700 });
      if (key.endsWith('/')) return;
      const partial = join(dirname(path), `.partial-${randomUUID()}`);
      try {
        await writeFile(partial, Buffer.isBuffer(content) ? content : content(), { mode: 0o600 });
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
          .toSorted();
      },
      ownerOf: async () => undefined,
      delete: (key) => rm(placeIn(folder, key), { force: true }),
    },
  };
}
