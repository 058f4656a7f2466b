import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type ServerHttp2Stream } from 'node:http2';
import { Readable, type Duplex } from 'node:stream';
import { messageOf, stringifyJson } from '@belay/core';
import { folderStore } from './folder-store.ts';
import { confirmWhole, settings, whole, windowSize } from './protocol.ts';

/** Answers a pod's requests from the folder, until the connection closes. */
export async function serveFolder(connection: Duplex, folder: string): Promise<void> {
  const server = createServer({ settings, maxSessionMemory: 64 });
  server.on('session', (session) => session.setLocalWindowSize(windowSize));
  server.on('sessionError', () => connection.destroy());
  server.on('stream', (stream, headers) => {
    stream.on('error', () => {});
    answer(stream, headers, folder).catch((error: unknown) => {
      if (stream.headersSent || stream.destroyed || stream.closed) return void stream.destroy();
      stream.respond({ ':status': 400, reason: encodeURIComponent(messageOf(error)) }, { endStream: true });
    });
  });
  server.emit('connection', connection);
  await once(connection, 'close').catch(() => {});
}

async function answer(
  stream: ServerHttp2Stream,
  headers: IncomingHttpHeaders,
  folder: string,
): Promise<void> {
  const store = folderStore(folder);
  const query = new URLSearchParams(headers[':path']?.slice(2));
  const [key, owner] = [query.get('key') ?? '', query.get('owner') ?? ''];
  if (headers[':method'] !== 'GET') {
    const body = whole(stream);
    await (headers[':method'] === 'PUT' ? store.put(key, () => body, owner) : store.folders.delete(key));
    return stream.respond({ ':status': 204 }, { endStream: true });
  }
  const body = await read(store, query);
  if (body === undefined) return stream.respond({ ':status': 404 }, { endStream: true });
  stream.respond({}, { waitForTrailers: true });
  return confirmWhole(body, stream);
}

async function read(
  store: ReturnType<typeof folderStore>,
  query: URLSearchParams,
): Promise<Readable | undefined> {
  const [prefix, owned] = [query.get('prefix'), query.get('ownerOf')];
  if (owned !== null) {
    const owner = await store.folders.ownerOf(owned);
    return owner === undefined ? undefined : Readable.from(owner);
  }
  if (prefix === null) return store.get(query.get('key') ?? '');
  const keys: string[] = [];
  for await (const key of store.folders.list(prefix)) keys.push(key);
  return Readable.from(stringifyJson(keys));
}
