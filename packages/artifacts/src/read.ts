// Reads an artifact without putting it in a container.
import { lstat, mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import { BelayError, readTextFile } from '@belay/core';
import type { Artifact } from '@belay/workflow';
import { isFolderName, namesInWhole, notFound, prefixOf } from './folder.ts';
import { loadArtifact } from './load.ts';
import { withStore } from './stores/open.ts';
import type { StoreAccess } from './stores/store.ts';

/** The keys of the files in a folder. */
export function listArtifact(artifact: Artifact, access: StoreAccess): Promise<string[]> {
  return withStore('list', artifact, access, async (store, key) => {
    const names = await namesInWhole(store, key, access.signal);
    if (names.length === 0 && key !== '') throw notFound();
    return names.flatMap((name) => (isFolderName(name) ? [] : prefixOf(key) + name));
  });
}

/** Calls `read` with the object as it is stored, or else with the names in the folder, which are none if it is missing. */
export function openArtifact<T>(
  artifact: Artifact,
  access: StoreAccess,
  read: (found: Readable | string[]) => Promise<T>,
): Promise<T> {
  return withStore('read', artifact, access, async (store, key) => {
    const body = store.folders && isFolderName(key) ? undefined : await store.get(key);
    return read(body ?? (await namesInWhole(store, key, access.signal)));
  });
}

/** The text of an artifact that is one file, packed or not. */
export async function readArtifactText(artifact: Artifact, access: StoreAccess): Promise<string> {
  const scratch = await mkdtemp(join(tmpdir(), 'belay-artifact-'));
  try {
    const path = (await loadArtifact({ ...artifact, optional: false }, { scratch }, access)) ?? scratch;
    // A link could lead to any file of this process's.
    if ((await lstat(path)).isFile()) return await readTextFile(path);
    throw new BelayError('ArtifactFailed', `the artifact '${artifact.name}' is not one file`, {
      remedy: 'Name a file.',
    });
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}
