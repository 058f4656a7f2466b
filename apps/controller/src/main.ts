import { hostname } from 'node:os';
import { Archive, secretsIn } from '@belay/archive';
import { BelayError, errorCodes, objectAt } from '@belay/core';
import { KubeClient, loadAccess, Outages, RateLimit, ServiceAccounts } from '@belay/kube';
import { Controller, defaultConfig, followConfig, type Config } from '@belay/reconciler';
import type { ServerSettings } from '@belay/server';
import type { FastifyInstance } from 'fastify';
import { pino } from 'pino';
import { argoHealthPort, argoLeaseName, standsInForArgo } from './argo-flags.ts';
import { followAuthority } from './authority.ts';
import { recordPathOf, startCrashRecorder } from './crashes/recorder.ts';
import { keepHeapSmall } from './heap.ts';
import { createMetrics } from './metrics/metrics.ts';
import { instanceIdPattern, namespacesOf, parseOptions } from './options.ts';
import { serve, serveHealth } from './serve.ts';

keepHeapSmall();

const options = parseOptions(process.argv.slice(2), standsInForArgo(process.argv[1] ?? '', process.env));
const stop = new AbortController();
for (const signal of ['SIGTERM', 'SIGINT'])
  process.once(signal, () => stop.abort(new BelayError('Interrupted', signal)));

let controller: Controller | undefined;
const rateLimit = new RateLimit(options.qps);
let stored = (): Config => defaultConfig;
const metrics = createMetrics({
  rateLimit,
  controller: () => controller,
  timeToLive: () => stored().metricsConfig?.metricsTTL,
});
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
let settings: (() => ServerSettings) | undefined;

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
  const access = followAuthority(await loadAccess(options), () => loadAccess(options), log);
  const onFailure = (namespace: string, status: number | undefined): void => {
    log.debug({ namespace, status }, 'a request to the API server failed');
    metrics.onApiFailure(namespace, status);
  };
  const shared = { rateLimit, outages: new Outages(), onFailure };
  const namespaces = namespacesOf(options, access.namespace);
  if (options.ignored.length > 0)
    log.warn({ flags: options.ignored }, "these flags of Argo's have no effect");
  if (options.isArgoStandIn) await serveHealth(options.host, argoHealthPort);
  const client = new KubeClient(access, shared);
  // Webhooks and cookies that nobody has verified yet must not use up the workflows' share of requests.
  const ownClient = new KubeClient(access);
  server = await serve(options, {
    ownClient,
    endpoint: access.endpoint,
    log,
    metrics,
    settings: () => settings?.(),
    isReady: () => controller?.isReady === true && !stop.signal.aborted,
  });

  const [name, namespace = namespaces.own] = options.configmap?.split('/').toReversed() ?? [];
  if (name) stored = await followConfig({ client, namespace, name, log, signal: stop.signal });
  const config = (): Config => {
    const { executor, ...rest } = stored();
    const image = options.executorImage || executor.image;
    const imagePullPolicy = options.executorImagePullPolicy ?? executor.imagePullPolicy;
    return { ...rest, ownNamespace: namespace, executor: { ...executor, image, imagePullPolicy } };
  };
  const instanceId = options.instanceId ?? (config().instanceID || undefined);
  if (instanceId !== undefined && !instanceIdPattern.test(instanceId)) {
    throw new BelayError('Usage', `the instanceID '${instanceId}' cannot be a label's value`, {
      remedy: 'Fix the ConfigMap.',
    });
  }
  const watched = namespaces.watched ?? (config().namespace || undefined);
  metrics.expect(watched ?? 'default');
  const archive = new Archive({
    settings: () => stored().persistence,
    readSecret: secretsIn(ownClient, namespace),
    instanceId,
    namespace: watched,
  });
  const ssoScope = {
    ownNamespace: namespace,
    loginNamespace: watched ?? namespace,
    delegates: options.ssoDelegation && watched === undefined,
  };
  const sso = (): ServerSettings['sso'] => {
    const written = stored().sso;
    return written && { ...written, ...ssoScope };
  };
  settings = () => ({
    instanceId,
    namespace: watched,
    defaultSpec: objectAt(config().workflowDefaults, 'spec'),
    artifactRepository: config().artifactRepository,
    artifactStores: config().artifactStores,
    archive,
    sso: sso(),
  });

  // Argo's pod has no writable volume but this one, which outlasts a container too.
  const crashRecord = recordPathOf(
    [access.endpoint.server, instanceId, watched],
    options.isArgoStandIn ? '/dev/shm' : undefined,
  );
  controller = new Controller({
    client,
    accounts:
      options.resourceSteps === 'auto' ? new ServiceAccounts(client, access.endpoint, shared) : undefined,
    instanceId,
    namespace: watched,
    config,
    archive,
    crashes: await startCrashRecorder(crashRecord, log),
    log,
    meters: metrics.meters,
    // A restarted container has the same host name and process id, and so gets its Lease back at once.
    election: options.leaderElection
      ? {
          client: new KubeClient(access),
          namespace: options.leaderElectionNamespace ?? namespaces.own,
          name: options.isArgoStandIn ? argoLeaseName(instanceId) : undefined,
          identity: `${hostname()}/${process.pid}`,
          leaseSeconds: options.leaseSeconds,
        }
      : undefined,
  });
  log.info({ instanceId, namespace: watched, resourceSteps: options.resourceSteps }, 'starting');
  await controller.run(stop.signal);
  log.info({}, 'stopped');
}
