import { timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { connect, type ClientHttp2Session, type IncomingHttpHeaders } from 'node:http2';
import { createServer, type Socket } from 'node:net';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { BelayError, listAt, parseJson, textAt } from '@belay/core';
import type { Content, ObjectStore } from '../stores/store.ts';
import { confirmWhole, cutOff, settings, whole, windowSize } from './protocol.ts';

/** With the tries of a transfer, this gives `belay run` about five minutes to come back. */
const connectTimeout = 30_000;

/** The folder of `belay run`, as a pod sees it. The port is on loopback, which the step shares, so a token guards it. */
export function tunnelStore({ port, token }: { readonly port: number; readonly token: string }): ObjectStore {
  let session: ClientHttp2Session | undefined;
  const server = createServer((socket) => {
    socket.on('error', () => {});
    void hasToken(socket, token).then((isOurs) => {
      if (!isOurs) return void socket.destroy();
      session?.destroy();
      session = connect('http://localhost', {
        settings,
        maxSessionMemory: 64,
        createConnection: () => socket,
      });
      session
        .on('error', () => {})
        .once('connect', (opened: ClientHttp2Session) => opened.setLocalWindowSize(windowSize));
      server.emit('session');
    });
  });
  server.setMaxListeners(0).listen(port, '127.0.0.1');

  /** Resolves to the body of the answer, or to undefined for a 404. */
  const send = async (
    method: string,
    query: Record<string, string>,
    content?: Content,
  ): Promise<Readable | undefined> => {
    if (session === undefined || session.closed || session.destroyed)
      await once(server, 'session', { signal: AbortSignal.timeout(connectTimeout) }).catch(() => {});
    if (session === undefined) throw cutOff();
    const request = { ':method': method, ':path': `/?${new URLSearchParams(query).toString()}` };
    const stream = session.request(request, {
      endStream: content === undefined,
      waitForTrailers: content !== undefined,
    });
    const body = whole(stream);
    const headers = await new Promise<IncomingHttpHeaders>((resolve, reject) => {
      stream
        .on('response', resolve)
        .on('error', reject)
        .on('close', () => reject(cutOff()));
      if (content === undefined) return;
      confirmWhole(Readable.from(Buffer.isBuffer(content) ? [content] : content()), stream).catch(
        (error: unknown) => {
          reject(error instanceof Error ? error : cutOff());
          stream.destroy();
        },
      );
    });
    if (Number(headers[':status']) === 200)
      return Readable.from(body, { objectMode: false }).on('close', () => stream.destroy());
    stream.destroy();
    if (headers.reason === undefined) return undefined;
    throw new BelayError(
      'ArtifactFailed',
      `on the machine of belay run: ${decodeURIComponent(String(headers.reason))}`,
    );
  };

  return {
    get: (key) => send('GET', { key }),
    put: (key, content, owner) => send('PUT', { key, owner }, content),
    folders: {
      async *list(prefix) {
        const body = await send('GET', { prefix });
        if (body) yield* listAt(parseJson(await text(body))).flatMap((key) => textAt(key) ?? []);
      },
      ownerOf: (key) => send('GET', { ownerOf: key }).then((body) => body && text(body)),
      delete: (key) => send('DELETE', { key }),
    },
    close() {
      session?.destroy();
      server.close();
    },
  };
}

async function hasToken(socket: Socket, token: string): Promise<boolean> {
  for (;;) {
    const sent: unknown = socket.read(token.length);
    if (Buffer.isBuffer(sent))
      return sent.length === token.length && timingSafeEqual(sent, Buffer.from(token));
    if (!(await once(socket, 'readable').catch(() => undefined)) || socket.readableEnded) return false;
  }
}
