import { readFile, writeFile } from 'node:fs/promises';
import { connect, createServer, type Socket } from 'node:net';
import { pipeline } from 'node:stream';
import { listenOnLoopback } from '../../harness/loopback.ts';

export interface Wire extends Disposable {
  /** Leads through the wire. */
  readonly kubeconfig: string;
  /** Breaks every connection that is open. */
  cut(): void;
}

/** A relay on loopback to a sandbox's API server. */
export async function layWire(original: string): Promise<Wire> {
  const text = await readFile(original, 'utf8');
  const { host, hostname, port } = new URL(/https:[^"]+/.exec(text)?.[0] ?? '');
  const sockets = new Set<Socket>();
  const server = createServer({ noDelay: true }, (socket) => {
    sockets.add(socket);
    pipeline(socket, connect({ host: hostname, port: Number(port), noDelay: true }), socket, () =>
      sockets.delete(socket),
    );
  });
  const near = await listenOnLoopback(server);
  const kubeconfig = `${original}.wire`;
  await writeFile(kubeconfig, text.replace(host, `${hostname}:${near}`), { mode: 0o600 });
  return {
    kubeconfig,
    cut: () => sockets.forEach((socket) => socket.resetAndDestroy()),
    [Symbol.dispose]: () => void server.close(),
  };
}
