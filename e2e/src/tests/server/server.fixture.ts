import { textAt } from '@belay/core';
import { afterAll } from 'vitest';
import { until } from '../../harness/assertions.fixture.ts';
import { start, uniqueName } from '../../harness/belay.fixture.ts';
import { startController } from '../../harness/controller.ts';
import { connectToCluster, createNamespace } from '../../harness/namespace.fixture.ts';
import { busyboxImage, startNodeCluster } from '../../harness/node/cluster.ts';
import { installed } from '../../harness/programs.ts';

export const node = await startNodeCluster();
export const cluster = await connectToCluster(await node.forwardedKubeconfig(), undefined);
export const controller = await startController(cluster.kubeconfig);
export const { address } = controller;
await until(async () => (await controller.get('/readyz')).status === 200);
afterAll(async () => {
  cluster.client.close();
  await controller.shutDown().finally(() => node.stop());
});

export const sh = (script: string) => ({ container: { image: busyboxImage, command: ['sh', '-c', script] } });

/** A namespace, and the token of an account that may do anything in it. */
export async function namespaceWithToken() {
  const ns = await createNamespace(cluster);
  const { namespace } = ns;
  const account = async (verbs: string[] = [], resources: string[] = []) => {
    const name = uniqueName('user');
    await ns.make('ServiceAccount', name);
    if (verbs.length > 0) await ns.grant(name, verbs, resources);
    const path = `/api/v1/namespaces/${namespace}/serviceaccounts/${name}/token`;
    return textAt(await cluster.client.request({ method: 'POST', path, body: {} }), 'status', 'token') ?? '';
  };
  const token = await account(['*'], ['*']);
  const startArgo = async (line: string, { stdin = '', as = token } = {}) => {
    const program = await installed('argo');
    const env = {
      ARGO_SERVER: new URL(address).host,
      ARGO_HTTP1: 'true',
      ARGO_SECURE: 'false',
      ARGO_TOKEN: `Bearer ${as}`,
      ARGO_NAMESPACE: namespace,
    };
    return start(program, line.split(' '), { stdin, env, kubeconfig: '/dev/null' });
  };
  return {
    ...ns,
    token,
    account,
    startArgo,
    /** Through the server, with no kubeconfig. */
    argo: async (...args: Parameters<typeof startArgo>) => (await startArgo(...args)).ended,
    /** `{ns}` in the path is the namespace. */
    call: (request: string, { body, as = token }: { body?: unknown; as?: string } = {}) =>
      call(address, request.replace('{ns}', namespace), { body, token: as }),
  };
}

/** `request` is a path, after a method unless that is GET. */
export async function call(
  server: string,
  request: string,
  { body, token }: { body?: unknown; token?: string },
) {
  const [path, method = 'GET'] = request.split(' ').toReversed();
  const response = await fetch(server + path, {
    method,
    headers: token ? { authorization: `Bearer ${token}` } : {},
    ...(body !== undefined && { body: typeof body === 'string' ? body : JSON.stringify(body) }),
  });
  const text = await response.text();
  return { status: response.status, headers: response.headers, text, json: () => JSON.parse(text) };
}

export function document(name: string, spec: object, kind = 'Workflow') {
  return JSON.stringify({ apiVersion: 'argoproj.io/v1alpha1', kind, metadata: { name }, spec });
}
