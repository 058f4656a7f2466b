import { watchFile } from 'node:fs';
import { readFile } from 'node:fs/promises';
import type { Server } from 'node:net';
import { createSecureContext, Server as TlsServer, type SecureContextOptions } from 'node:tls';
import { BelayError, messageOf } from '@belay/core';
import type { Logger } from 'pino';

export interface KeyPairFiles {
  readonly cert: string;
  readonly key: string;
}

export async function readKeyPair(files: KeyPairFiles): Promise<SecureContextOptions> {
  try {
    const pair = { cert: await readFile(files.cert), key: await readFile(files.key) };
    createSecureContext(pair);
    return pair;
  } catch (cause) {
    throw new BelayError('Usage', `cannot serve TLS with it: ${messageOf(cause)}`, {
      object: files.cert,
      remedy: 'Give --tls-cert and --tls-key a certificate and its key, in PEM.',
    });
  }
}

/** Serves a renewed pair without a restart. It polls, since a kubelet renews a Secret by swapping a symbolic link. */
export function reloadKeyPairOnChange(server: Server, files: KeyPairFiles, log: Logger): void {
  const reload = async (): Promise<void> => {
    const pair = await readKeyPair(files);
    if (server instanceof TlsServer) server.setSecureContext(pair);
    log.info({}, 'serving the renewed certificate');
  };
  for (const path of [files.cert, files.key]) {
    watchFile(path, { persistent: false, interval: 1000 }, () => {
      reload().catch((error: unknown) => log.warn({}, `keeping the old certificate: ${messageOf(error)}`));
    });
  }
}
