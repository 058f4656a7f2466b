// One controller on the shared control plane, for tests of the page that need no pods.
import { textAt } from '@belay/core';
import type { Page } from 'playwright-core';
import { afterAll, inject } from 'vitest';
import { until } from '../../harness/assertions.fixture.ts';
import { uniqueName } from '../../harness/belay.fixture.ts';
import { startController } from '../../harness/controller.ts';
import { connectToCluster, createNamespace } from '../../harness/namespace.fixture.ts';
import { openTab } from './page.fixture.ts';

const instanceId = uniqueName('page');
export const cluster = await connectToCluster(inject('kubeconfig'), instanceId);
const controller = await startController(cluster.kubeconfig, [
  `--instance-id=${instanceId}`,
  '--no-leader-election',
]);
export const { address } = controller;
await until(async () => (await controller.get('/readyz')).status === 200);
afterAll(async () => {
  cluster.client.close();
  await controller[Symbol.asyncDispose]();
});

/** A namespace, with an account that may do anything in it. */
export async function team() {
  const ns = await createNamespace(cluster);
  const { namespace } = ns;
  const account = async (name: string) => {
    await ns.make('ServiceAccount', name);
    await ns.grant(name, ['*'], ['*']);
    const path = `/api/v1/namespaces/${namespace}/serviceaccounts/${name}/token`;
    return textAt(await cluster.client.request({ method: 'POST', path, body: {} }), 'status', 'token') ?? '';
  };
  const token = await account('operator');
  return {
    ...ns,
    account,
    token,
    user: `system:serviceaccount:${namespace}:operator`,
    /** A tab that is signed in, at a section's list or at one of its objects. */
    async open(section: string, name = '', as = token) {
      const tab = await openTab(address);
      await tab.signIn(as, `#/${section}/${namespace}${name && `/${name}`}`);
      return tab;
    },
    /** `request` is a method and a path under /api/v1. `{ns}` in it is the namespace. */
    call(request: string, body: object) {
      const [method, path] = request.replace('{ns}', namespace).split(' ');
      const headers = { authorization: `Bearer ${token}` };
      return fetch(`${address}/api/v1/${path}`, { method, headers, body: JSON.stringify(body) });
    },
  };
}

/** Keeps the page's next such request from the server until `release`, which gives the status of the answer. */
export async function holdRequest(page: Page, url: string) {
  let release = () => {};
  const released = new Promise<void>((resolve) => (release = resolve));
  await page.route(url, (route) => released.then(() => route.continue()), { times: 1 });
  const arrived = page.waitForRequest(url);
  return {
    arrived,
    async release() {
      const request = await arrived;
      release();
      return (await request.response())?.status();
    },
  };
}
