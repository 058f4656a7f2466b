import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import { request as forward } from 'node:https';
import { buffer } from 'node:stream/consumers';
import { KubeClient } from '@belay/kube';
import { onTestFinished } from 'vitest';
import { access } from './cluster.fixture.ts';

interface Fault {
  /** Strikes the first request whose `METHOD /path?query` matches. */
  on: RegExp;
  /** What is lost, or the status to answer with in the server's place. */
  outcome?: 'request' | 'reply' | number;
  /** Another writer: after the server has acted if the reply is to be lost, otherwise before. */
  meanwhile?: () => Promise<unknown>;
}

/** A client whose requests reach the real server through a loopback relay that notes them and can lose them. */
export async function relayed(...faults: Fault[]) {
  const requests: string[] = [];
  const { authorization, cert, key } = await access.obtainCredential();
  const relay = createServer((request, response) => {
    const pass = async () => {
      const line = `${request.method} ${request.url}`;
      requests.push(line);
      const index = faults.findIndex(({ on }) => on.test(line));
      const [fault] = index === -1 ? [] : faults.splice(index, 1);
      const { outcome, meanwhile } = fault ?? {};
      const body = await buffer(request);
      if (outcome !== 'reply') await meanwhile?.();
      if (outcome === 'request') return response.destroy();
      if (typeof outcome === 'number') return response.writeHead(outcome).end();

      const { host: _, ...headers } = { ...request.headers, ...(authorization && { authorization }) };
      const options = { method: request.method, headers, ca: access.endpoint.ca, cert, key };
      const onward = forward(`${access.endpoint.server}${request.url}`, options).end(body);
      response.on('close', () => onward.on('error', () => {}).destroy());
      const reply = await new Promise<IncomingMessage>((resolve, reject) =>
        onward.on('response', resolve).on('error', reject),
      );
      if (outcome === undefined) {
        response.writeHead(reply.statusCode ?? 500, reply.headers).flushHeaders();
        return reply.pipe(response);
      }
      await meanwhile?.();
      return response.destroy();
    };
    pass().catch(() => response.destroy());
  });
  await once(relay.listen(0, '127.0.0.1'), 'listening');
  const address = relay.address();
  const server = `http://127.0.0.1:${typeof address === 'object' ? address?.port : ''}`;
  const client = new KubeClient({ endpoint: { server }, obtainCredential: async () => ({}), namespace: '' });
  onTestFinished(() => {
    client.close();
    relay.close().closeAllConnections();
    if (faults.length > 0) throw new Error(`no request matched ${faults[0]?.on}`);
  });
  return { client, requests };
}
