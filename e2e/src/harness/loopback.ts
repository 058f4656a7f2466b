import { once } from 'node:events';
import type { Server } from 'node:net';

/** Resolves to the port, a free one of 127.0.0.1. */
export async function listenOnLoopback(server: Server): Promise<number> {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const address = server.address();
  if (typeof address !== 'object' || address === null) throw new Error('the server has no port');
  return address.port;
}
