import { once } from 'node:events';
import { join } from 'node:path';
import { startTcpProxy } from '../tcp-proxy.ts';
import type { NodeContainer } from './container.ts';

/** Runs in the container, and listens on a Unix socket, since that can be reached from another network namespace. */
const innerProxyScript = `
const { connect, createServer } = require('node:net');
const [file, host, port] = process.argv.slice(1);
createServer((socket) => require('node:stream').pipeline(socket, connect({ host, port, noDelay: true }), socket, () => {}))
  .listen(file, () => console.log('listening'));
`;

/** Resolves to a port on this machine's loopback that leads to an address in the container, until that stops. */
export async function forwardPort(container: NodeContainer, host: string, port: number): Promise<number> {
  const path = join(container.folder, `forward-${port}.sock`);
  const { child, ended } = container.start([
    process.execPath,
    '-e',
    innerProxyScript,
    path,
    host,
    String(port),
  ]);
  await Promise.race([ended, once(child.stdout, 'data')]);
  const proxy = await startTcpProxy({ path });
  void ended.then(() => proxy[Symbol.dispose]());
  return proxy.port;
}
