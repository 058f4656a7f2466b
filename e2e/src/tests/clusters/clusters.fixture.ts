// Three control planes: `own`, which has a node and runs the controller, and `east` and `west`, which its pods can reach.
import { cpSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import type { JsonObject } from '@belay/core';
import { KubeClient, loadAccess, type Access } from '@belay/kube';
import { startSandbox } from '@belay/sandbox';
import { afterAll, inject } from 'vitest';
import { bash } from '../../harness/command.ts';
import { startController } from '../../harness/controller.ts';
import { helmEnvironment } from '../../harness/helm.ts';
import { startNodeCluster } from '../../harness/node/cluster.ts';
import { executorImage, importExecutor } from '../../harness/node/executor-image.ts';
import { network } from '../../harness/node/machine.ts';
import { root } from '../../harness/paths.ts';
import { installCrds } from '../../harness/workflow-cluster.ts';

const [node, west] = await Promise.all([startNodeCluster(), startSandbox()]);
afterAll(() => Promise.all([node.stop(), west.stop()]));
export { node, west };

const examples = join(node.folder, 'examples');
cpSync(join(root, 'docs/examples'), examples, { recursive: true });
/** The chart of the examples, both on the node, whose /var/lib is private, and in the executor's image. */
export const chart = '/var/lib/chart';

const access = {
  own: await loadAccess({ kubeconfig: await node.forwardedKubeconfig() }),
  east: await loadAccess({ kubeconfig: inject('kubeconfig') }),
  west: await loadAccess({ kubeconfig: west.kubeconfig }),
};
type Name = keyof typeof access;
const clients = {
  own: new KubeClient(access.own),
  east: new KubeClient(access.east),
  west: new KubeClient(access.west),
};
afterAll(() => Object.values(clients).forEach((client) => client.close()));

export const get = async (cluster: Name, path: string) => Object(await clients[cluster].request({ path }));
export const has = (cluster: Name, path: string) =>
  get(cluster, path).then(
    () => true,
    (error) => (error.status === 404 ? false : Promise.reject(error)),
  );
export const post = (cluster: Name, path: string, body: JsonObject) =>
  clients[cluster].request({ method: 'POST', path, body });

/** The entries of a kubeconfig with which the node and its pods reach a cluster. */
async function entriesFor(name: string, { endpoint, obtainCredential }: Access) {
  const { hostname, port } = new URL(endpoint.server);
  if (name !== 'own') await node.exposePort(Number(port));
  const cluster = {
    server: `https://${network.nodeAddress}:${name === 'own' ? 6443 : port}`,
    'tls-server-name': hostname,
    'certificate-authority-data': btoa(endpoint.ca ?? ''),
  };
  const token = (await obtainCredential()).authorization?.replace('Bearer ', '');
  return { name, cluster, user: { token } };
}

/** The context of `west` has this namespace, and the others have none. */
export const westNamespace = 'apps';
const entries = await Promise.all(Object.entries(access).map(([name, each]) => entriesFor(name, each)));
const kubeconfig = join(node.folder, 'three-clusters');
writeFileSync(
  kubeconfig,
  JSON.stringify({
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': 'own',
    clusters: entries.map(({ name, cluster }) => ({ name, cluster })),
    users: entries.map(({ name, user }) => ({ name, user })),
    contexts: entries.map(({ name }) => ({
      name,
      context: { cluster: name, user: name, namespace: name === 'west' ? westNamespace : undefined },
    })),
  }),
);

const helm = await helmEnvironment(4, node.folder);
const PATH = [dirname(inject('kubectl')), join(root, 'node_modules/.bin'), helm.PATH].join(delimiter);
/** Starts a script on the node, in a copy of `docs/examples` and with the three contexts. */
export const shell = (script: string, stdin?: string) =>
  node.start(bash(`cd ${examples}\n${script}`), { stdin, env: { ...helm, PATH, KUBECONFIG: kubeconfig } });

await Promise.all([
  importExecutor(node, {
    '/usr/bin/helm': join(inject('helm')[4], 'helm'),
    [chart]: join(examples, 'chart'),
  }),
  installCrds(node.kubectl),
  node.run(['cp', '-r', join(examples, 'chart'), chart]),
  post('west', '/api/v1/namespaces', { metadata: { name: westNamespace } }),
]);
export const launchController = () =>
  startController(node.kubeconfig, ['--no-leader-election', `--executor-image=${executorImage}`], node.start);
export const controller = await launchController();
