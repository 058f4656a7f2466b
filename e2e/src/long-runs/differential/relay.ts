import http from 'node:http';
import https from 'node:https';
import { pipeline } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import type { Access } from '@belay/kube';
import { listenOnLoopback } from '../../harness/loopback.ts';

/** A request that would change the cluster. */
export interface Write {
  readonly method: string;
  readonly path: string;
  readonly byHelm: boolean;
  readonly body: Buffer;
}

/** A loopback relay to the API server, which sees every write and can stop one before it arrives. */
export interface Relay extends Disposable {
  readonly server: string;
  /** Those that were passed on, oldest first. */
  readonly writes: readonly Write[];
  /** A write for which this is true gets no further, and no answer. */
  withholds: (write: Write) => boolean;
}

export async function startRelay({ endpoint, obtainCredential }: Access): Promise<Relay> {
  const { authorization } = await obtainCredential();
  const agent = new https.Agent({ keepAlive: true, ca: endpoint.ca });
  const writes: Write[] = [];

  const forward = async (request: http.IncomingMessage, response: http.ServerResponse): Promise<void> => {
    const { method = 'GET', url = '/', headers } = request;
    const body = await buffer(request);
    const { pathname: path, searchParams } = new URL(endpoint.server + url);
    if (method !== 'GET' && !searchParams.has('dryRun') && !path.endsWith('reviews')) {
      const write = { method, path, body, byHelm: /^helm/i.test(headers['user-agent'] ?? '') };
      if (relay.withholds(write)) return;
      writes.push(write);
    }
    const onward = https.request(endpoint.server + url, {
      method,
      agent,
      // Compressing for loopback only wastes time.
      headers: { ...headers, authorization, 'accept-encoding': 'identity' },
    });
    response.once('close', () => response.writableFinished || onward.destroy());
    onward.on('error', () => response.destroy()).end(body);
    onward.once('response', (reply) => {
      response.writeHead(reply.statusCode ?? 502, reply.headers);
      if (searchParams.has('watch')) response.flushHeaders();
      pipeline(reply, response, () => {});
    });
  };
  // A server that closes an idle connection races with the client's next request, which Helm would not repeat.
  const server = http.createServer({ keepAliveTimeout: 0 }, (request, response) => {
    forward(request, response).catch(() => response.destroy());
  });
  const relay: Relay = {
    server: `http://127.0.0.1:${await listenOnLoopback(server)}`,
    writes,
    withholds: () => false,
    [Symbol.dispose]() {
      server.close().closeAllConnections();
      agent.destroy();
    },
  };
  return relay;
}
