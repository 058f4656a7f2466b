import { createServer } from 'node:http';
import { join } from 'node:path';
import { KubeClient, loadAccess } from '@belay/kube';
import type { TestContext } from 'vitest';
import { listenOnLoopback } from '../../harness/loopback.ts';
import { startNodeCluster, type NodeCluster } from '../../harness/node/cluster.ts';
import { importExecutor } from '../../harness/node/executor-image.ts';
import { network } from '../../harness/node/machine.ts';

export const releasedExecutorImage = 'localhost/executor:released';

/** A node with the released executor and today's. It has the released CRDs, since `helm upgrade` leaves those alone. */
export async function startReleasedCluster(apps: string) {
  const node = await startNodeCluster();
  const crds = join(apps, 'controller/chart/crds');
  await Promise.all([
    importExecutor(node),
    importExecutor(node, {}, { name: releasedExecutorImage, app: join(apps, 'executor') }),
    (async () => {
      const kubectl = (line: string, ...more: string[]) => node.kubectl([...line.split(' '), ...more]);
      await kubectl('apply --server-side -f', crds);
      await kubectl('create rolebinding steps --clusterrole=cluster-admin --serviceaccount=default:default');
      await kubectl('wait --for=condition=Established --timeout=5m -f', crds);
      await kubectl('wait serviceaccount/default --for=create --timeout=5m');
    })(),
  ]);
  const kubeconfig = await node.forwardedKubeconfig();
  const client = new KubeClient(await loadAccess({ kubeconfig }));
  const api = objectsOf(client);
  return {
    node,
    api,
    receiver: (context: TestContext) => startReceiver(node, context),
    ledger: (name: string) => createLedger(api, name),
    async stop() {
      client.close();
      await node.stop();
    },
  };
}

function objectsOf(client: KubeClient) {
  const all = async (kind: string) => ({
    resource: await client.discovery.resolveKind(kind === 'Workflow' ? 'argoproj.io/v1alpha1' : 'v1', kind),
    namespace: 'default',
  });
  const one = async (kind: string, name: string) => ({ ...(await all(kind)), name });
  return {
    create: async (kind: string, object: object) => client.create(await all(kind), Object(object)),
    get: async (kind: string, name: string) => Object(await client.get(await one(kind, name))),
    list: async (kind: string, labelSelector: string) =>
      (await client.list(await all(kind), { labelSelector })).items.map(Object),
    patch: async (kind: string, name: string, fields: object) =>
      client.patch(await one(kind, name), 'merge', Object(fields)),
    remove: async (kind: string, name: string) => client.delete(await one(kind, name)),
  };
}

/** A server that notes the path of each request. It answers those under /held only after `release`. */
async function startReceiver(node: NodeCluster, { onTestFinished }: TestContext) {
  const arrived: string[] = [];
  let release = () => {};
  const released = new Promise<void>((resolve) => (release = resolve));
  const server = createServer(({ url = '' }, response) => {
    arrived.push(url);
    if (url.startsWith('/held/')) void released.then(() => response.end('answer'));
    else response.end();
  });
  const port = await listenOnLoopback(server);
  onTestFinished(() => server.close().closeAllConnections());
  await node.exposePort(port);
  return { url: `http://${network.nodeAddress}:${port}`, arrived, release };
}

/** A service account to whose `imagePullSecrets` steps append, so that an action that is repeated shows twice. */
async function createLedger(api: ReturnType<typeof objectsOf>, name: string) {
  await api.create('ServiceAccount', { metadata: { name }, imagePullSecrets: [{ name: 'start' }] });
  const append = (entry: string, conditions = {}) => ({
    resource: {
      action: 'patch',
      mergeStrategy: 'json',
      flags: ['serviceaccount', name],
      manifest: JSON.stringify([{ op: 'add', path: '/imagePullSecrets/-', value: { name: entry } }]),
      ...conditions,
    },
  });
  return {
    append,
    /** The step then waits until `open`. */
    appendAndWait: (entry: string) => append(entry, { successCondition: 'metadata.labels.state == open' }),
    open: () => api.patch('ServiceAccount', name, { metadata: { labels: { state: 'open' } } }),
    entries: async (): Promise<string[]> =>
      (await api.get('ServiceAccount', name)).imagePullSecrets.slice(1).map((secret) => secret.name),
  };
}
