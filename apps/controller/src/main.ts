import { hostname } from 'node:os';
import { BelayError, errorCodes, objectAt } from '@belay/core';
import { KubeClient, loadAccess, Outages, RateLimit, ServiceAccounts } from '@belay/kube';
import { Controller, defaultConfig, followConfig, type Config } from '@belay/reconciler';
import type { ServerSettings } from '@belay/server';
import type { FastifyInstance } from 'fastify';
import { pino } from 'pino';
import { followAuthority } from './authority.ts';
import { recordPathOf, startCrashRecorder } from './crashes/recorder.ts';
import { keepHeapSmall } from './heap.ts';
import { createMetrics } from './metrics.ts';
import { instanceIdPattern, parseOptions } from './options.ts';
import { serve } from './serve.ts';

keepHeapSmall();

const options = parseOptions(process.argv.slice(2));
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
  const shared = { rateLimit, outages: new Outages() };
  const client = new KubeClient(access, shared);
  server = await serve(options, {
    endpoint: access.endpoint,
    log,
    registry,
    settings: () => settings?.(),
    isReady: () => controller?.isReady === true && !stop.signal.aborted,
  });

  const [name, namespace = access.namespace] = options.configmap?.split('/').toReversed() ?? [];
  const stored = name
    ? await followConfig({ client, namespace, name, log, signal: stop.signal })
    : () => defaultConfig;
  const config = (): Config => {
    const { executor, ...rest } = stored();
    const image = options.executorImage || executor.image;
    const imagePullPolicy = options.executorImagePullPolicy ?? executor.imagePullPolicy;
    return { ...rest, ownNamespace: namespace, executor: { ...executor, image, imagePullPolicy } };
  };
  const instanceId = options.instanceId ?? (config().instanceID || undefined);
  if (instanceId !== undefined && !instanceIdPattern.test(instanceId)) {
    throw new BelayError('Usage', `the instanceID '${instanceId}' cannot be a label's value`, {
      remedy: 'Mend the ConfigMap.',
    });
  }
  const watched = options.namespace ?? (config().namespace || undefined);
  settings = () => ({
    instanceId,
    namespace: watched,
    defaultSpec: objectAt(config().workflowDefaults, 'spec'),
    artifactRepository: config().artifactRepository,
    artifactStores: config().artifactStores,
  });

  controller = new Controller({
    client,
    accounts:
      options.resourceSteps === 'auto' ? new ServiceAccounts(client, access.endpoint, shared) : undefined,
    instanceId,
    namespace: watched,
    config,
    crashes: await startCrashRecorder(recordPathOf([access.endpoint.server, instanceId, watched]), log),
    log,
    meters,
    // A restarted container has the same host name and process id, and so gets its Lease back at once.
    election: options.leaderElection
      ? {
          client: new KubeClient(access),
          namespace: options.leaderElectionNamespace ?? access.namespace,
          identity: `${hostname()}/${process.pid}`,
          leaseSeconds: options.leaseSeconds,
        }
      : undefined,
  });
  log.info({ instanceId, namespace: watched, resourceSteps: options.resourceSteps }, 'starting');
  await controller.run(stop.signal);
  log.info({}, 'stopped');
}
