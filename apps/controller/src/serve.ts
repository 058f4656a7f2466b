import { fileURLToPath } from 'node:url';
import type { Endpoint } from '@belay/kube';
import { podValidators, templatesIn } from '@belay/runner';
import { bearerTokens, createServer, listen, SingleSignOn, type ServerOptions } from '@belay/server';
import Fastify, { type FastifyInstance } from 'fastify';
import type { Logger } from 'pino';
import manifest from '../package.json' with { type: 'json' };
import type { Metrics } from './metrics/metrics.ts';
import type { Options } from './options.ts';
import { readKeyPair, reloadKeyPairOnChange } from './tls.ts';

interface Dependencies extends Pick<ServerOptions, 'settings' | 'ownClient'> {
  readonly endpoint: Endpoint;
  readonly log: Logger;
  readonly metrics: Pick<Metrics, 'contentType' | 'text'>;
  readonly isReady: () => boolean;
}

/** The API, the dashboard, health and metrics, on one port. Resolves once it listens. */
export async function serve(
  options: Options,
  { endpoint, log, metrics, settings, ownClient, isReady }: Dependencies,
): Promise<FastifyInstance> {
  const { tlsCert: cert, tlsKey: key, insecure, host, port } = options;
  const files = cert !== undefined && key !== undefined ? { cert, key } : undefined;
  const server = await createServer({
    version: manifest.version,
    settings,
    ownClient,
    authenticator: bearerTokens(endpoint, { insecure }),
    singleSignOn: ownClient && new SingleSignOn({ client: ownClient, endpoint, log }),
    validation: { validators: podValidators, templatesIn },
    dashboardFolder: fileURLToPath(new URL('dashboard', import.meta.url)),
    tls: files && (await readKeyPair(files)),
    log,
  });
  if (files) reloadKeyPairOnChange(server.server, files, log);
  server.get('/healthz', () => 'ok\n');
  server.get('/readyz', (_request, reply) => (isReady() ? 'ok\n' : reply.code(503).send('not ready\n')));
  server.get('/metrics', async (_request, reply) =>
    reply.type(metrics.contentType).send(await metrics.text()),
  );
  await listen(server, { host, port }, 'Choose another --port or --host.');
  return server;
}

/** Only `/healthz`, on a port of its own. */
export async function serveHealth(host: string, port: number): Promise<void> {
  await listen(
    Fastify().get('/healthz', () => 'ok\n'),
    { host, port },
    'Free that port.',
  );
}
