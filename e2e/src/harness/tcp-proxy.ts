import { connect, createServer, type NetConnectOpts, type Socket } from 'node:net';
import { pipeline } from 'node:stream';
import { listenOnLoopback } from './loopback.ts';

export interface TcpProxy extends Disposable {
  readonly port: number;
  /** Breaks every open connection. */
  resetConnections(): void;
}

/** Passes bytes between a port on loopback and `target`. It leaves TLS alone, so each client keeps its own credentials. */
export async function startTcpProxy(target: NetConnectOpts): Promise<TcpProxy> {
  const sockets = new Set<Socket>();
  const server = createServer({ noDelay: true }, (socket) => {
    sockets.add(socket);
    pipeline(socket, connect(target), socket, () => sockets.delete(socket));
  });
  return {
    port: await listenOnLoopback(server),
    resetConnections: () => sockets.forEach((socket) => socket.resetAndDestroy()),
    [Symbol.dispose]: () => void server.close(),
  };
}
