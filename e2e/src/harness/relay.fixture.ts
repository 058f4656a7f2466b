import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, type IncomingMessage } from 'node:http';
import { request } from 'node:https';
import { onTestFinished } from 'vitest';
import { fileWith } from './belay.fixture.ts';
import { listenOnLoopback } from './loopback.ts';

/** Return 'drop' to close the client's connection with no answer. */
type Hook = (request: IncomingMessage) => Promise<'drop' | undefined>;

/** A loopback relay to a sandbox's real API server, so that a test can act at an exact point in a request. */
export async function startRelay(kubeconfig: string, hooks: { beforeRequest?: Hook; beforeReply?: Hook }) {
  const { clusters, users } = JSON.parse(readFileSync(kubeconfig, 'utf8'));
  const { server, 'certificate-authority': authority } = clusters[0].cluster;
  const forward = async (incoming: IncomingMessage) => {
    if (await hooks.beforeRequest?.(incoming)) return undefined;
    const outgoing = request(server + incoming.url, {
      method: incoming.method,
      headers: { ...incoming.headers, authorization: `Bearer ${users[0].user.token}` },
      ca: readFileSync(authority),
      agent: false,
    });
    const [reply] = await once(incoming.pipe(outgoing), 'response');
    outgoing.on('error', () => incoming.socket.destroy());
    reply.on('error', () => incoming.socket.destroy());
    incoming.socket.once('close', () => outgoing.destroy());
    return (await hooks.beforeReply?.(incoming)) ? undefined : reply;
  };
  const relay = createServer((incoming, response) => {
    void forward(incoming)
      .catch(() => undefined)
      .then((reply) => {
        if (reply === undefined) return void response.destroy();
        response.writeHead(reply.statusCode, { ...reply.headers, connection: 'close' }).flushHeaders();
        reply.pipe(response);
      });
  });
  const port = await listenOnLoopback(relay);
  onTestFinished(() => relay.close().closeAllConnections());
  const config = {
    'current-context': 'relay',
    clusters: [{ name: 'relay', cluster: { server: `http://127.0.0.1:${port}` } }],
    contexts: [{ name: 'relay', context: { cluster: 'relay' } }],
  };
  return fileWith(JSON.stringify({ apiVersion: 'v1', kind: 'Config', ...config }), 'kubeconfig');
}
