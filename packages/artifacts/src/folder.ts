// A folder in a store is the objects whose keys begin with its key and a slash.
import { BelayError, mapConcurrently, readAtMost } from '@belay/core';
import { retrying, unlessForbidden } from './failures.ts';
import { workflowOf, type ObjectStore } from './stores/store.ts';

/**
 * A folder has this object, empty, from before its first file is stored until after its last. Whoever may not delete it
 * then gives it some content.
 */
export const incompleteMarker = '.belay-incomplete';

/** How many small objects are in flight at once. */
export const objectsAtOnce = 16;

export function prefixOf(key: string): string {
  return key.replace(/([^/])\/*$/, '$1/');
}

/** The names below a folder's key. One that ends with a slash, or is empty, stands for a folder. */
export function namesIn({ folders }: ObjectStore, key: string, signal: AbortSignal): Promise<string[]> {
  const prefix = prefixOf(key);
  // MinIO drops a leading slash from every key.
  const bare = (text: string): string => text.replace(/^\/+/, '');
  return retrying(signal, async () => {
    const names = [];
    for await (const found of folders?.list(prefix) ?? []) names.push(bare(found).slice(bare(prefix).length));
    return names;
  });
}

/** The same, for a folder that is to be read. */
export async function namesInWhole(store: ObjectStore, key: string, signal: AbortSignal): Promise<string[]> {
  const names = await namesIn(store, key, signal);
  const isMarker = (name: string): boolean => name.split('/').at(-1) === incompleteMarker;
  for (const marker of names.filter(isMarker)) {
    const content = await retrying(signal, async () => {
      const body = await store.get(prefixOf(key) + marker);
      return body && readAtMost(body, 0);
    });
    if (content === undefined) continue;
    const folder = prefixOf(key) + marker.slice(0, -incompleteMarker.length);
    throw new BelayError('ArtifactFailed', `the upload of ${folder} was cut off, or is still going on`, {
      remedy: 'Run the step that stores it again.',
    });
  }
  return names.filter((name) => !isMarker(name));
}

/** An object at a folder's key would be read in its place. The workflow's own is replaced, as by any other output. */
export async function makeRoomForFolder(
  store: ObjectStore,
  key: string,
  owner: string,
  signal: AbortSignal,
): Promise<void> {
  const body = isFolderName(key)
    ? undefined
    : await retrying(signal, () => store.get(key)).catch(unlessForbidden);
  if (body === undefined) return;
  body.on('error', () => {}).destroy();
  if (workflowOf(await store.folders?.ownerOf(key)) !== workflowOf(owner))
    throw new BelayError('ArtifactFailed', 'it is a folder, and a file has that key already', {
      remedy: 'Delete that file, or choose another key.',
    });
  await store.folders?.delete(key);
}

export async function markComplete(
  store: ObjectStore,
  key: string,
  owner: string,
  signal: AbortSignal,
): Promise<void> {
  const marker = prefixOf(key) + incompleteMarker;
  await retrying(signal, async () => store.folders?.delete(marker)).catch((error: unknown) => {
    unlessForbidden(error);
    return store.put(marker, Buffer.from('complete\n'), owner);
  });
}

/** Deletes the objects whose owner passes the test. Resolves to the owner that each key had. */
export function deleteOwned(
  { folders }: ObjectStore,
  keys: readonly string[],
  isOurs: (owner: string | undefined) => boolean,
  signal: AbortSignal,
): Promise<(string | undefined)[]> {
  return mapConcurrently(keys, objectsAtOnce, (key) =>
    retrying(signal, async () => {
      const owner = await folders?.ownerOf(key);
      if (isOurs(owner)) await folders?.delete(key);
      return owner;
    }),
  );
}

export function isFolderName(name: string): boolean {
  return name === '' || name.endsWith('/');
}

export function notFound(): BelayError {
  return new BelayError('ArtifactFailed', 'it does not exist', {
    remedy: 'Check its key or address, or mark it optional.',
  });
}
