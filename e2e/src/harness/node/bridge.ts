import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { listenOnLoopback } from '../loopback.ts';
import type { Enclosure } from './enclosure.ts';

/** Runs inside. A socket file is the one way across network namespaces. */
const farEnd = `
const { connect, createServer } = require('node:net');
const [file, host, port] = process.argv.slice(1);
createServer((socket) => require('node:stream').pipeline(socket, connect({ host, port, noDelay: true }), socket, () => {}))
  .listen(file, () => console.log('listening'));
`;

/** Resolves to a port on this machine's loopback that leads to an address inside, for as long as that lasts. */
export async function bridge(enclosure: Enclosure, host: string, port: number): Promise<number> {
  const file = join(enclosure.folder, `bridge-${port}.sock`);
  const { child, ended } = enclosure.start([process.execPath, '-e', farEnd, file, host, String(port)]);
  await Promise.race([ended, once(child.stdout, 'data')]);
  const nearEnd = createServer({ noDelay: true }, (socket) =>
    pipeline(socket, connect(file), socket, () => {}),
  );
  const near = await listenOnLoopback(nearEnd);
  void ended.then(() => nearEnd.close());
  return near;
}
