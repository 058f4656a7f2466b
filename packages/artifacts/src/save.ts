import { posix } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { BelayError, Semaphore } from '@belay/core';
import type { Artifact } from '@belay/workflow';
import { retrying, unlessForbidden } from './failures.ts';
import {
  deleteOwned,
  incompleteMarker,
  makeRoomForFolder,
  markComplete,
  namesIn,
  objectsAtOnce,
  prefixOf,
} from './folder.ts';
import type { Entry } from './packing/entry.ts';
import { gzip } from './packing/gzip.ts';
import { entriesOf } from './packing/tar.ts';
import { withStore } from './stores/open.ts';
import type { Content, ObjectStore, StoreAccess } from './stores/store.ts';

/**
 * Gives a file or folder as a tar stream, whose one top entry is that file or folder. The stream fails unless it is
 * whole, and with `PathMissing` if there is nothing at the path.
 */
export type TarSource = (path: string) => AsyncIterable<Buffer>;

export class PathMissing extends BelayError {
  constructor(path: string) {
    super('ArtifactFailed', `the step left nothing at ${path}`, {
      remedy: 'Write it, or mark the artifact optional.',
    });
  }
}

export interface SaveOptions {
  readonly source: TarSource;
  /** The workflow's UID, and after a slash what all attempts at the step have in common. */
  readonly owner: string;
  /** Whether an earlier attempt at the step may have stored something. */
  readonly isRepeated: boolean;
  readonly onWarning: (warning: string) => void;
}

/** A smaller file is read whole, so that the next need not wait for its upload. */
const smallFile = 2 ** 20;
const nothing = Buffer.alloc(0);

/** Streams the artifact from its path into its store. False for an optional one that is not there. */
export function saveArtifact(
  artifact: Artifact,
  options: SaveOptions,
  access: StoreAccess,
): Promise<boolean> {
  const { path = '', archive, optional } = artifact;
  const { source, owner } = options;
  const save = async (store: ObjectStore, key: string): Promise<unknown> => {
    if (archive?.none) return saveUnpacked({ store, key, path, signal: access.signal }, options);
    if (!archive?.zip) return store.put(key, () => gzip(source(path), archive?.tar?.compressionLevel), owner);
    const { zipOf } = await import('./packing/zip.ts');
    return store.put(key, () => zipOf(plainEntries(path, source)), owner);
  };
  return withStore('store', artifact, access, async (store, key) => {
    try {
      // A web server may keep what it has been sent of an upload that fails, so nothing is sent for a missing path.
      if (store.folders === undefined) await firstChunkOf(source(path));
      await retrying(access.signal, () => save(store, key));
      return true;
    } catch (error) {
      if (error instanceof PathMissing && optional) return false;
      throw error;
    }
  });
}

/** Stores bytes as they are. */
export function saveContent(
  artifact: Artifact,
  { content, owner }: { content: Content; owner: string },
  access: StoreAccess,
): Promise<unknown> {
  return withStore('store', artifact, access, (store, key) =>
    retrying(access.signal, () => store.put(key, content, owner)),
  );
}

async function firstChunkOf(chunks: AsyncIterable<Buffer>): Promise<void> {
  for await (const _ of chunks) return;
}

/** The entries with each hard link as the file that it is, and without devices and pipes. */
async function* plainEntries(path: string, source: TarSource): AsyncGenerator<Entry> {
  for await (const entry of entriesOf(source(path))) {
    if (entry.type !== 'hardlink' && entry.type !== 'other') yield entry;
    if (entry.type !== 'hardlink') continue;
    for await (const file of entriesOf(source(posix.join(path, belowTop(entry)))))
      yield { ...file, path: entry.path };
  }
}

function belowTop({ path }: Entry): string {
  if (path.includes('\uFFFD'))
    throw new BelayError('ArtifactFailed', `the name '${path}' is not UTF-8`, { remedy: 'Rename it.' });
  return path.replace(/^[^/]*\/?/, '');
}

interface Destination {
  readonly store: ObjectStore;
  readonly key: string;
  readonly path: string;
  readonly signal: AbortSignal;
}

/** A file becomes one object, and a folder an object for each of its files. */
async function saveUnpacked(destination: Destination, options: SaveOptions): Promise<unknown> {
  const { store, key, path } = destination;
  const { source, owner } = options;
  let isFolder = false;
  for await (const top of entriesOf(source(path))) {
    isFolder = top.type === 'folder';
    break;
  }
  if (isFolder) return saveFolder(destination, options);
  // The object is completed only after the whole tar stream has ended well.
  const content = async function* (): AsyncGenerator<Buffer> {
    for await (const entry of entriesOf(source(path))) yield* entry.content;
  };
  return store.put(key, content, owner);
}

async function saveFolder(
  { store, key, path, signal }: Destination,
  { source, owner, isRepeated, onWarning }: SaveOptions,
): Promise<void> {
  if (store.folders === undefined)
    throw new BelayError('ArtifactFailed', 'a folder cannot be sent over HTTP', {
      remedy: 'Remove archive.none.',
    });
  const prefix = prefixOf(key);
  await makeRoomForFolder(store, key, owner, signal);
  const earlier = new Set(isRepeated ? await namesIn(store, key, signal).catch(unlessForbidden) : []);
  await store.put(prefix + incompleteMarker, nothing, owner);
  const permits = new Semaphore(objectsAtOnce);
  const failure = new AbortController();
  const inFlight = new Set<Promise<unknown>>();
  let [files, links] = [0, 0];
  try {
    for await (const entry of plainEntries(path, source)) {
      if (entry.type === 'symlink') links++;
      if (entry.type !== 'file') continue;
      files++;
      const name = prefix + belowTop(entry);
      earlier.delete(name.slice(prefix.length));
      if (entry.size > smallFile) {
        await store.put(name, () => entry.content, owner);
        continue;
      }
      const [bytes, release] = [await buffer(entry.content), await permits.acquire(failure.signal)];
      const sent = retrying(signal, () => store.put(name, bytes, owner))
        .catch((error: unknown) => failure.abort(error))
        .finally(() => {
          inFlight.delete(sent);
          release();
        });
      inFlight.add(sent);
    }
  } finally {
    await Promise.all(inFlight);
  }
  failure.signal.throwIfAborted();
  // Other steps may add to the same folder, so only what an earlier attempt at this one has left is removed.
  earlier.delete(incompleteMarker);
  await deleteOwned(
    store,
    [...earlier].map((name) => prefix + name),
    (found) => found === owner,
    signal,
  );
  if (files === 0) await store.put(prefix, nothing, owner);
  await markComplete(store, key, owner, signal);
  if (links > 0)
    onWarning(`${links} symbolic links in ${path} were not stored, since archive.none keeps only files`);
}
