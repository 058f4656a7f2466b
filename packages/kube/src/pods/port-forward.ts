import { once } from 'node:events';
import { Duplex } from 'node:stream';
import { BelayError, messageOf } from '@belay/core';
import { WebSocket } from 'ws';
import type { WebSocketRequest } from '../http/transport.ts';

/** Each message starts with its channel, and each channel's first message holds only the port's number. */
const protocol = 'v4.channel.k8s.io';
const dataChannel = 0;

/** A TCP connection to a pod's port, through the API server. Rejects if that will not carry it. */
export async function forwardPort(
  { url, options }: WebSocketRequest,
  object: string,
  signal: AbortSignal | undefined,
): Promise<Duplex> {
  const socket = new WebSocket(url, protocol, options);
  const stream = new Duplex({
    read() {},
    write: (bytes: Buffer, _encoding, done) =>
      socket.send(Buffer.concat([Buffer.of(dataChannel), bytes]), done),
    destroy(error, done) {
      socket.terminate();
      done(error);
    },
  });
  // The pod's refusal can arrive together with the handshake, before the caller has the stream.
  stream.on('error', () => {});
  const greeted = new Set<number | undefined>();
  socket.on('message', (message: Buffer) => {
    const [channel, payload] = [message[0], message.subarray(1)];
    if (!greeted.has(channel)) greeted.add(channel);
    else if (channel === dataChannel) stream.push(payload);
    else stream.destroy(new Error(payload.toString()));
  });
  socket.on('close', () => stream.push(null)).on('error', () => stream.destroy());
  try {
    await once(socket, 'open', { signal });
    if (stream.destroyed) throw stream.errored ?? new Error('it was closed at once');
    return stream;
  } catch (cause) {
    stream.destroy();
    signal?.throwIfAborted();
    const isForbidden = cause instanceof Error && cause.message.endsWith(': 403');
    throw new BelayError(isForbidden ? 'ApiRefused' : 'Unreachable', `no port-forward: ${messageOf(cause)}`, {
      object,
      remedy: isForbidden ? 'Get the rights to get and create pods/portforward.' : undefined,
      cause,
    });
  }
}
