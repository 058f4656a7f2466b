// How a pod reaches a folder on the machine of `belay run`. That machine opens a port-forward to the pod and sends a
// token. The pod then makes HTTP/2 requests over the connection: GET and DELETE for `/?key=KEY`, PUT for
// `/?key=KEY&owner=OWNER`, GET for `/?ownerOf=KEY`, and GET for `/?prefix=PREFIX`, which gives a JSON list of keys.
import type { Http2Stream } from 'node:http2';
import type { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { BelayError } from '@belay/core';

/** A port-forward has no flow control of its own, so this bounds what waits in memory. */
export const windowSize = 4 * 2 ** 20;
export const settings = { initialWindowSize: windowSize };

export function cutOff(): BelayError {
  return new BelayError('Unreachable', 'belay run is not connected to the pod');
}

/** A stream that is reset or loses its connection can end as if it were complete, so a trailer follows each whole body. */
export async function confirmWhole(body: Readable, stream: Http2Stream): Promise<void> {
  stream.once('wantTrailers', () => stream.sendTrailers({ whole: 'true' }));
  await pipeline(body, stream, { end: false });
  stream.end();
}

/** The body that `confirmWhole` sends. Call it before the stream's next event. */
export function whole(stream: Http2Stream): AsyncIterable<Buffer> {
  let isWhole = false;
  stream.once('trailers', () => (isWhole = true));
  return (async function* (): AsyncGenerator<Buffer> {
    yield* stream.iterator({ destroyOnReturn: false });
    if (!isWhole) throw cutOff();
  })();
}
