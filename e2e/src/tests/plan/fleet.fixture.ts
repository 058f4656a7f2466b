import { existsSync, readFileSync } from 'node:fs';
import { ignoreStatus } from '@belay/helm-recovery';
import { loadAccess } from '@belay/kube';
import { inject } from 'vitest';
import type { ScratchCluster } from '../../harness/scratch-cluster.ts';
import { chartWorkspace } from './workspace.fixture.ts';

export const contexts = ['staging', 'production-eu', 'production-us'] as const;

/** A kubeconfig with a context for the server of each of these. Its current context is the last. */
export async function kubeconfigOf(kubeconfigs: Record<string, string>, namespace: string) {
  const entries = await Promise.all(
    Object.entries(kubeconfigs).map(async ([name, kubeconfig]) => {
      const { endpoint, obtainCredential } = await loadAccess({ kubeconfig });
      const token = (await obtainCredential()).authorization?.replace('Bearer ', '');
      const ca = endpoint.ca && { 'certificate-authority-data': btoa(endpoint.ca) };
      return { name, cluster: { server: endpoint.server, ...ca }, user: { token } };
    }),
  );
  return JSON.stringify({
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': entries.at(-1)?.name,
    clusters: entries.map(({ name, cluster }) => ({ name, cluster })),
    users: entries.map(({ name, user }) => ({ name, user })),
    contexts: entries.map(({ name }) => ({ name, context: { cluster: name, user: name, namespace } })),
  });
}

/** A workspace whose kubeconfig has `contexts`. The first two lead to the test's own clusters, and the last to the shared one. */
export async function fleetWorkspace(staging: ScratchCluster, europe: ScratchCluster) {
  const workspace = await chartWorkspace();
  const { namespace, path, write, env } = workspace;
  const kubeconfigs = {
    staging: staging.sandbox.kubeconfig,
    'production-eu': europe.sandbox.kubeconfig,
    'production-us': inject('kubeconfig'),
  };
  const body = { metadata: { name: namespace } };
  for (const { client } of [staging, europe]) {
    await client.request({ method: 'POST', path: '/api/v1/namespaces', body });
    // A Pod needs it, and the controller manager may still be backing off from an API server that was killed.
    const account = {
      path: `/api/v1/namespaces/${namespace}/serviceaccounts`,
      body: { metadata: { name: 'default' } },
    };
    await client.request({ method: 'POST', ...account }).catch(ignoreStatus(409));
  }
  const connect = async (changes: Record<string, string> = {}) =>
    write({ kubeconfig: await kubeconfigOf({ ...kubeconfigs, ...changes }, namespace) });
  await connect();
  Object.assign(env, { XDG_STATE_HOME: path('state') });
  const launch = { kubeconfig: path('kubeconfig') };
  const start = (line: string) => workspace.startBelay(line.split(' '), launch);
  const list = async (resource: string) => {
    const request = { path: `/api/v1/namespaces/${namespace}/${resource}` };
    const lists = [staging, europe].map(({ client }) => client.request(request));
    return (await Promise.all([...lists, workspace.api(resource)])).map((found) => Object(found).items);
  };
  type Item = { metadata: { labels: Record<string, string> }; data: { values: string } };

  return {
    ...workspace,
    /** Writes the kubeconfig again, with these contexts changed or added. */
    connect,
    start,
    run: (line: string) => start(line).ended,
    writePlan: (plan: object) =>
      write({ 'plan.yaml': JSON.stringify({ apiVersion: 'belay/v1', kind: 'UpgradePlan', ...plan }) }),
    linesOf: (file: string) =>
      existsSync(path(file)) ? readFileSync(path(file), 'utf8').trimEnd().split('\n') : [],
    /** For each context, the statuses of its Helm records. */
    statuses: async () =>
      (await list('secrets?labelSelector=owner%3Dhelm')).map((items: Item[]) =>
        items.map(({ metadata }) => metadata.labels.status).join(' '),
      ),
    /** For each context, what the templates of its one release were given. */
    values: async () =>
      (await list('configmaps?fieldSelector=metadata.name%3Dweb')).map(
        ([item]: Item[]) => item && JSON.parse(item.data.values),
      ),
  };
}
