import { closeSync, mkdirSync, openSync, writeFileSync } from 'node:fs';
import { mkdir, readdir, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { pipeline, Readable } from 'node:stream';
import { constants, createGunzip, gunzipSync } from 'node:zlib';
import { mapConcurrently } from '@belay/core';
import type { Artifact } from '@belay/workflow';
import { explain, retrying } from './failures.ts';
import { isFolderName, namesInWhole, notFound, objectsAtOnce, prefixOf } from './folder.ts';
import { entriesOf, startsLikeTar } from './packing/tar.ts';
import { defaultRatio, placeIn, unpack } from './packing/unpack.ts';
import { withStore } from './stores/open.ts';
import type { ObjectStore, StoreAccess } from './stores/store.ts';

export interface LoadOptions {
  /** An empty folder of its own, on the file system where the artifact is to be. */
  readonly scratch: string;
  readonly unpackRatio?: number | undefined;
}

/** Enough of a gzip stream to hold its header and the first block of what it packs. */
const sniffBytes = 4096;

/** Resolves to the file or folder, somewhere in `scratch`, or to undefined for an optional artifact that is not there. */
export async function loadArtifact(
  artifact: Artifact,
  options: LoadOptions,
  access: StoreAccess,
): Promise<string | undefined> {
  const { raw, git, optional } = artifact;
  const { scratch } = options;
  const path = join(scratch, 'content');
  const afresh = <T>(attempt: () => Promise<T>): Promise<T> =>
    retrying(access.signal, async () => {
      for (const name of await readdir(scratch)) await rm(join(scratch, name), { recursive: true });
      return attempt();
    });
  if (raw ?? git) {
    await afresh(async () =>
      git
        ? (await import('./stores/git.ts')).cloneRepository(git, path, access)
        : writeFile(path, raw?.data ?? ''),
    ).catch((error: unknown) => {
      throw explain(error, 'load', artifact);
    });
    return path;
  }
  return withStore('load', artifact, access, async (store, key) => {
    const found = await afresh(async () => {
      const body = store.folders && isFolderName(key) ? undefined : await store.get(key);
      return body && receive(body, artifact, { ...options, path }).finally(() => body.destroy());
    });
    if (found !== undefined) return found;
    if (await loadFolder(store, key, path, access.signal)) return path;
    if (optional) return undefined;
    throw notFound();
  });
}

/** As in Argo, a gzipped tarball is unpacked unless `archive.none` is set, and its only entry stands for it. */
async function receive(
  body: Readable,
  { archive }: Artifact,
  options: LoadOptions & { path: string },
): Promise<string> {
  const { path, scratch, unpackRatio: ratio = defaultRatio } = options;
  let size = 0;
  const limit = { ratio, packedBytes: () => size };
  const { start, all } = await peek(body, (bytes) => (size += bytes));
  if (archive?.zip) {
    await writeBody(join(scratch, 'zip'), all);
    await unpack((await import('./packing/zip.ts')).zipEntriesOf(join(scratch, 'zip')), path, limit);
  } else if (!archive?.none && isGzippedTar(start)) {
    const unzipped = pipeline(all, createGunzip({ chunkSize: 2 ** 18 }), () => {});
    await unpack(entriesOf(unzipped), path, limit);
  } else {
    await writeBody(path, all);
    return path;
  }
  const [only, ...more] = await readdir(path);
  return only !== undefined && more.length === 0 ? join(path, only) : path;
}

/** The first bytes of a stream, and a stream of all of it. */
async function peek(
  body: AsyncIterable<Buffer>,
  onRead: (bytes: number) => void,
): Promise<{ start: Buffer; all: Readable }> {
  const chunks = (async function* (): AsyncGenerator<Buffer> {
    for await (const chunk of body) {
      onRead(chunk.length);
      yield chunk;
    }
  })();
  let start = Buffer.alloc(0);
  while (start.length < sniffBytes) {
    const next = await chunks.next();
    if (next.done) break;
    start = Buffer.concat([start, next.value]);
  }
  const all = async function* (): AsyncGenerator<Buffer> {
    yield start;
    yield* chunks;
  };
  return { start, all: Readable.from(all(), { objectMode: false }) };
}

function isGzippedTar(start: Buffer): boolean {
  try {
    return startsLikeTar(gunzipSync(start.subarray(0, sniffBytes), { finishFlush: constants.Z_SYNC_FLUSH }));
  } catch {
    return false;
  }
}

/** False if the store has no such folder. */
async function loadFolder(
  store: ObjectStore,
  key: string,
  folder: string,
  signal: AbortSignal,
): Promise<boolean> {
  const names = await namesInWhole(store, key, signal);
  if (names.length === 0) return false;
  await mkdir(folder);
  await mapConcurrently(names, objectsAtOnce, async (name) => {
    const path = placeIn(folder, name);
    mkdirSync(isFolderName(name) ? path : dirname(path), { recursive: true });
    if (isFolderName(name)) return;
    await retrying(signal, async () => {
      const body = await store.get(prefixOf(key) + name);
      if (body === undefined) throw notFound().about(name);
      await writeBody(path, body);
    });
  });
  return true;
}

async function writeBody(path: string, body: AsyncIterable<Buffer>): Promise<void> {
  const file = openSync(path, 'w');
  try {
    for await (const chunk of body) writeFileSync(file, chunk);
  } finally {
    closeSync(file);
  }
}
