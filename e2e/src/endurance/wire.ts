import { once } from 'node:events';
import { readFile, writeFile } from 'node:fs/promises';
import { connect, createServer, type Socket } from 'node:net';
import { pipeline } from 'node:stream';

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
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const address = server.address();
  if (typeof address !== 'object' || address === null) throw new Error('the wire has no port');
  const kubeconfig = `${original}.wire`;
  await writeFile(kubeconfig, text.replace(host, `${hostname}:${address.port}`), { mode: 0o600 });
  return {
    kubeconfig,
    cut: () => sockets.forEach((socket) => socket.resetAndDestroy()),
    [Symbol.dispose]: () => void server.close(),
  };
}
