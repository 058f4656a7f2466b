import { hostname } from 'node:os';
import { fileURLToPath } from 'node:url';
import { setFlagsFromString } from 'node:v8';
import { BelayError, errorCodes, messageOf, objectAt } from '@belay/core';
import { KubeClient, loadAccess, Outages, RateLimit, ServiceAccounts, type Endpoint } from '@belay/kube';
import { Controller, defaultConfig, followConfig, type Config } from '@belay/reconciler';
import { bearerTokens, createServer, type Scope } from '@belay/server';
import type { FastifyInstance } from 'fastify';
import { pino } from 'pino';
import manifest from '../package.json' with { type: 'json' };
import { createMetrics } from './metrics.ts';
import { instanceIdPattern, readOptions } from './options.ts';
import { readKeyPair, renewKeyPair } from './tls.ts';

// Left alone, V8 lets the heap grow to four times what is in use before it collects.
setFlagsFromString('--heap-growing-percent=15');

const options = readOptions();
const stop = new AbortController();
for (const signal of ['SIGTERM', 'SIGINT'])
  process.once(signal, () => stop.abort(new BelayError('Interrupted', signal)));

let controller: Controller | undefined;
const rateLimit = new RateLimit(options.qps);
const { registry, meters } = createMetrics(rateLimit, () => controller);
const log = pino(
  {
    level: options.logLevel,
    base: null,
    formatters: { level: (level) => ({ level }) },
    timestamp: pino.stdTimeFunctions.isoTime,
  },
  process.stderr,
);
let server: FastifyInstance | undefined;
let scope: (() => Scope) | undefined;

try {
  await run();
} catch (thrown) {
  const error = BelayError.from(thrown);
  if (!stop.signal.aborted) {
    log.error({ code: error.code }, error.message);
    process.exitCode = errorCodes[error.code] === 'input' ? 2 : 1;
  }
}
await server?.close();
process.exit();

async function run(): Promise<void> {
  const access = await loadAccess(options);
  const shared = { rateLimit, outages: new Outages() };
  const client = new KubeClient(access, shared);
  server = await serve(access.endpoint);

  const [name, namespace = access.namespace] = options.configmap?.split('/').toReversed() ?? [];
  const stored = name
    ? await followConfig({ client, namespace, name, log, signal: stop.signal })
    : () => defaultConfig;
  const config = (): Config => {
    const { executor } = stored();
    const image = options.executorImage || executor.image;
    return {
      ...stored(),
      executor: {
        ...executor,
        image,
        imagePullPolicy: options.executorImagePullPolicy ?? executor.imagePullPolicy,
      },
    };
  };
  const instanceId = options.instanceId ?? (config().instanceID || undefined);
  if (instanceId !== undefined && !instanceIdPattern.test(instanceId)) {
    throw new BelayError('Usage', `the instanceID '${instanceId}' cannot be a label's value`, {
      remedy: 'Mend the ConfigMap.',
    });
  }
  const watched = options.namespace ?? (config().namespace || undefined);
  scope = () => ({
    instanceId,
    namespace: watched,
    defaultSpec: objectAt(config().workflowDefaults, 'spec'),
  });

  controller = new Controller({
    client,
    accounts:
      options.resourceSteps === 'auto' ? new ServiceAccounts(client, access.endpoint, shared) : undefined,
    instanceId,
    namespace: watched,
    config,
    log,
    meters,
    // A pod keeps its name and process id over a restart of its container, and so gets its Lease back at once.
    election: options.leaderElection
      ? {
          client: new KubeClient(access),
          namespace: options.leaderElectionNamespace ?? access.namespace,
          identity: `${hostname()}/${process.pid}`,
        }
      : undefined,
  });
  log.info({ instanceId, namespace: watched, resourceSteps: options.resourceSteps }, 'starting');
  await controller.run(stop.signal);
  log.info({}, 'stopped');
}

async function serve(endpoint: Endpoint): Promise<FastifyInstance> {
  const { tlsCert: cert, tlsKey: key, insecure } = options;
  const files = cert !== undefined && key !== undefined ? { cert, key } : undefined;
  const site = await createServer({
    version: manifest.version,
    scope: () => scope?.(),
    gate: bearerTokens(endpoint, { insecure }),
    page: fileURLToPath(new URL('dashboard', import.meta.url)),
    tls: files && (await readKeyPair(files)),
    log,
  });
  if (files) renewKeyPair(site.server, files, log);
  site.get('/healthz', () => 'ok\n');
  site.get('/readyz', (_request, reply) =>
    controller?.isReady && !stop.signal.aborted ? 'ok\n' : reply.code(503).send('not ready\n'),
  );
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
