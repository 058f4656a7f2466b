import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import type { Running } from '../command.ts';
import { startTcpProxy } from '../tcp-proxy.ts';
import type { NodeContainer } from './container.ts';

/** Runs in the container. One of its ends is a Unix socket, since that can be reached from another network namespace. */
const innerProxyScript = `
const { connect, createServer } = require('node:net');
const [from, to] = process.argv.slice(1).map((text) => JSON.parse(text));
createServer({ noDelay: true }, (socket) => require('node:stream').pipeline(socket, connect(to), socket, () => {}))
  .listen(from, () => console.log('listening'));
`;

async function startInnerProxy(container: NodeContainer, from: object, to: object): Promise<Running> {
  const ends = [JSON.stringify(from), JSON.stringify({ ...to, noDelay: true })];
  const running = container.start([process.execPath, '-e', innerProxyScript, ...ends]);
  await Promise.race([running.ended, once(running.child.stdout, 'data')]);
  return running;
}

/** Resolves to a port on this machine's loopback that leads to an address in the container, until that stops. */
export async function forwardPort(container: NodeContainer, host: string, port: number): Promise<number> {
  const path = join(container.folder, `forward-${port}.sock`);
  const { ended } = await startInnerProxy(container, { path }, { host, port });
  const proxy = await startTcpProxy({ path });
  void ended.then(() => proxy[Symbol.dispose]());
  return proxy.port;
}

/** Makes a port at an address in the container lead to the same port on this machine's loopback, until it stops. */
export async function exposePort(container: NodeContainer, host: string, port: number): Promise<void> {
  const path = join(container.folder, `expose-${port}.sock`);
  const server = createServer((socket) => pipeline(socket, connect(port, '127.0.0.1'), socket, () => {}));
  await once(server.listen(path), 'listening');
  const { ended } = await startInnerProxy(container, { host, port }, { path });
  void ended.then(() => server.close());
}
