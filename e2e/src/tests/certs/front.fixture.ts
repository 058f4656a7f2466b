import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, request } from 'node:https';
import { TLSSocket } from 'node:tls';
import { inject, type TestContext } from 'vitest';

interface Front {
  readonly tls: { crt: string; key: string };
  /** The authority of the client certificates that it takes. Without one it takes anybody. */
  readonly clientCa?: string;
  readonly gitVersion?: string;
}

/** The shared API server on another loopback port, behind certificates that a test may let expire. */
export async function startFront({ onTestFinished }: TestContext, { tls, clientCa, gitVersion }: Front) {
  const { clusters, users } = JSON.parse(readFileSync(inject('kubeconfig'), 'utf8'));
  const { server, 'certificate-authority': authority } = clusters[0].cluster;
  const options = { cert: tls.crt, key: tls.key, ca: clientCa, requestCert: true, rejectUnauthorized: false };
  const front = createServer(options, (incoming, response) => {
    const { socket, url = '', method } = incoming;
    if (gitVersion && url.startsWith('/version'))
      return void response.setHeader('content-type', 'application/json').end(JSON.stringify({ gitVersion }));
    const isKnown = clientCa === undefined || (socket instanceof TLSSocket && socket.authorized);
    const headers = {
      ...incoming.headers,
      authorization: `Bearer ${isKnown ? users[0].user.token : 'none'}`,
    };
    const outgoing = request(server + url, { method, headers, ca: readFileSync(authority) }, (reply) => {
      response.writeHead(reply.statusCode ?? 502, reply.headers).flushHeaders();
      reply.on('error', () => response.destroy()).pipe(response);
    });
    incoming.pipe(outgoing).on('error', () => response.destroy());
    response.once('close', () => outgoing.destroy());
  });
  await once(front.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => front.close().closeAllConnections());
  return `https://127.0.0.1:${Object(front.address()).port}`;
}
