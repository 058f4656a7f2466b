// A namespace on the shared control plane, with a controller of its own whose settings a test can change.
import { textAt } from '@belay/core';
import { afterAll, inject, type TestContext } from 'vitest';
import { until } from '../../harness/assertions.fixture.ts';
import { start, uniqueName } from '../../harness/belay.fixture.ts';
import { isolatedNamespace } from '../../harness/controller.fixture.ts';
import { connectToCluster } from '../../harness/namespace.fixture.ts';
import { installed } from '../../harness/programs.ts';

export const cluster = await connectToCluster(inject('kubeconfig'), undefined);
afterAll(() => cluster.client.close());

interface Call {
  readonly body?: unknown;
  readonly as?: string;
  readonly headers?: Record<string, string>;
}

export async function servedNamespace(context: TestContext, settings: object = {}) {
  const { ns, serve, instanceId } = await isolatedNamespace(context, cluster);
  const { namespace } = ns;
  await ns.make('ConfigMap', 'settings', { data: { config: JSON.stringify(settings) } });
  const account = async (verbs: string[] = [], resources = ['workflows'], name = uniqueName('user')) => {
    await ns.make('ServiceAccount', name);
    if (verbs.length > 0) await ns.grant(name, verbs, resources);
    const path = `/api/v1/namespaces/${namespace}/serviceaccounts/${name}/token`;
    return textAt(await cluster.client.request({ method: 'POST', path, body: {} }), 'status', 'token') ?? '';
  };
  const [token, controller] = await Promise.all([
    account(['*'], ['*']),
    serve({ flags: [`--configmap=${namespace}/settings`] }),
  ]);
  await until(async () => (await controller.get('/readyz')).status === 200);
  return {
    ...ns,
    instanceId,
    controller,
    account,
    configure: (changed: object) =>
      ns.patch('ConfigMap', 'settings', { data: { config: JSON.stringify(changed) } }),
    /** `request` is a path under /api/v1, after a method unless that is GET. `{ns}` in it is the namespace. */
    async call(request: string, { body, as = token, headers }: Call = {}) {
      const [path = '', method = 'GET'] = request.replace('{ns}', namespace).split(' ').toReversed();
      const response = await fetch(`${controller.address}/api/v1/${path}`, {
        method,
        headers: { ...(as && { authorization: `Bearer ${as}` }), ...headers },
        ...(body !== undefined && { body: typeof body === 'string' ? body : JSON.stringify(body) }),
      });
      return { status: response.status, headers: response.headers, body: Object(await response.json()) };
    },
    /** Through the server, with no kubeconfig. */
    async argo(line: string) {
      const env = {
        ARGO_SERVER: new URL(controller.address).host,
        ARGO_HTTP1: 'true',
        ARGO_SECURE: 'false',
        ARGO_TOKEN: `Bearer ${token}`,
        ARGO_NAMESPACE: namespace,
      };
      return start(await installed('argo'), line.split(' '), { env, kubeconfig: '/dev/null' }).ended;
    },
  };
}
