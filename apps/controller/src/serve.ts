import { fileURLToPath } from 'node:url';
import { BelayError, messageOf } from '@belay/core';
import type { Endpoint } from '@belay/kube';
import { bearerTokens, createServer, type Scope } from '@belay/server';
import type { FastifyInstance } from 'fastify';
import type { Logger } from 'pino';
import type { Registry } from 'prom-client';
import manifest from '../package.json' with { type: 'json' };
import type { Options } from './options.ts';
import { readKeyPair, renewKeyPair } from './tls.ts';

interface Sources {
  readonly endpoint: Endpoint;
  readonly log: Logger;
  readonly registry: Registry;
  /** Undefined until the settings have been read. */
  readonly scope: () => Scope | undefined;
  readonly isReady: () => boolean;
}

/** The API, the dashboard, health and metrics, on one port. Resolves once it listens. */
export async function serve(
  options: Options,
  { endpoint, log, registry, scope, isReady }: Sources,
): Promise<FastifyInstance> {
  const { tlsCert: cert, tlsKey: key, insecure } = options;
  const files = cert !== undefined && key !== undefined ? { cert, key } : undefined;
  const site = await createServer({
    version: manifest.version,
    scope,
    gate: bearerTokens(endpoint, { insecure }),
    page: fileURLToPath(new URL('dashboard', import.meta.url)),
    tls: files && (await readKeyPair(files)),
    log,
  });
  if (files) renewKeyPair(site.server, files, log);
  site.get('/healthz', () => 'ok\n');
  site.get('/readyz', (_request, reply) => (isReady() ? 'ok\n' : reply.code(503).send('not ready\n')));
  site.get('/metrics', async (_request, reply) =>
    reply.type(registry.contentType).send(await registry.metrics()),
  );
  const listenTextResolver = (address: string): string =>
    `listening at ${files ? address.replace(/^http:/, 'https:') : address}`;
  await site
    .listen({ host: options.host, port: options.port, listenTextResolver })
    .catch((cause: unknown) => {
      throw new BelayError('Usage', `cannot listen: ${messageOf(cause)}`, {
        remedy: 'Choose another --port or --host.',
      });
    });
  return site;
}
