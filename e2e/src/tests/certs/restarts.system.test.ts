import { describe, test, type TestContext } from 'vitest';
import { certWorkspace } from './workspace.fixture.ts';

const rotate = 'certs rotate --plan plan.yaml --yes';

/** With certificates in files alone, so that no release is needed. */
async function fileWorkspace(context: TestContext) {
  const workspace = await certWorkspace(context);
  const ca = await workspace.authority('ca');
  await workspace.kubectl(`create namespace ${workspace.namespace}`);
  const planFor = (names: string[], restart: string[], authority = {}) =>
    workspace.plan({
      authority: { trustedBy: [], restart: [], ...authority },
      certificates: names.map((name) => ({
        name,
        authority: 'ca',
        names: [name],
        certFile: `pki/${name}.crt`,
        keyFile: `pki/${name}.key`,
        restart: restart.map((user) => `${workspace.namespace}/${user}`),
      })),
    });
  const create = (...items: object[]) =>
    workspace.kubectl('create -f -', JSON.stringify({ apiVersion: 'v1', kind: 'List', items }));
  return { ...workspace, ca, planFor, create };
}

function workload(kind: string, name: string, spec: object = {}) {
  const labels = { app: name };
  const containers = [{ name: 'main', image: 'example.invalid/app' }];
  const template = { metadata: { labels }, spec: { containers } };
  return {
    apiVersion: 'apps/v1',
    kind,
    metadata: { name },
    spec: { replicas: 0, selector: { matchLabels: labels }, template, ...spec },
  };
}

describe.concurrent('belay certs rotate', () => {
  test('replaces OnDelete pods one at a time, one that is down first, and each only once', async (context) => {
    const { expect } = context;
    const workspace = await fileWorkspace(context);
    const spec = { replicas: 3, podManagementPolicy: 'Parallel', updateStrategy: { type: 'OnDelete' } };
    await workspace.create(workload('StatefulSet', 'db', spec));
    workspace.planFor(['peer'], ['sts/db']);
    const replaced = async () =>
      JSON.parse(await workspace.kubectl('get pods -o json')).items.map(
        ({ metadata }) => metadata.annotations?.['belay/certificates'] !== undefined,
      );
    const reaches = (pods: boolean[]) =>
      expect.poll(replaced, { timeout: 60_000, interval: 200 }).toEqual(pods);
    // There is no kubelet to say so.
    const status = { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] };
    const makeReady = (pod: string) =>
      workspace.kubectl(
        `patch pod ${pod} --subresource=status --type=merge -p ${JSON.stringify({ status })}`,
      );
    await reaches([false, false, false]);
    await Promise.all(['db-0', 'db-1'].map(makeReady));

    const interrupted = workspace.startBelay(rotate);
    await interrupted.waitForLog(/1 of 3 pods replaced/);
    interrupted.signal('SIGINT');
    await interrupted.ended;
    const running = workspace.startBelay(rotate);
    await running.waitForLog(/1 of 3 pods replaced/);
    expect(await replaced()).toEqual([false, false, true]);
    await makeReady('db-2');
    await reaches([true, false, true]);
    await makeReady('db-0');
    await reaches([true, true, true]);
    await running.waitForLog(/3 of 3 pods replaced/);
    expect(running.child.exitCode).toBeNull();
    await makeReady('db-1');
    expect(await running.ended).toMatchObject({ status: 0 });
  });

  test('refuses a StatefulSet whose partition would keep old pods', async (context) => {
    const { expect } = context;
    const workspace = await fileWorkspace(context);
    await workspace.create(
      workload('StatefulSet', 'db', { updateStrategy: { rollingUpdate: { partition: 1 } } }),
    );
    workspace.planFor(['peer'], ['sts/db']);
    expect(await workspace.belay(rotate)).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/StatefulSet \S+db: its partition of 1/),
    });
  });

  test('restarts a workload again for a certificate that joins the plan midway', async (context) => {
    const { expect } = context;
    const workspace = await fileWorkspace(context);
    await workspace.create(workload('Deployment', 'web'));
    for (const names of [['first'], ['first', 'second']]) {
      workspace.planFor(names, ['deploy/web']);
      await workspace.succeed(`${rotate} --ca ca`);
    }
    expect(await workspace.restarts()).toEqual({ web: 2 });
  });

  test('restarts those that trust by kube-root-ca.crt or a token only once these have the bundle', async (context) => {
    const { expect } = context;
    const workspace = await fileWorkspace(context);
    // Immutable, or the controller manager would put its own authority back.
    const token = (name: string, bundle: string) => ({
      apiVersion: 'v1',
      kind: 'Secret',
      type: 'kubernetes.io/service-account-token',
      metadata: { name, annotations: { 'kubernetes.io/service-account.name': 'default' } },
      immutable: true,
      stringData: { 'ca.crt': bundle },
    });
    await workspace.kubectl('wait --for=create configmap/kube-root-ca.crt serviceaccount/default');
    workspace.write('patch.json', JSON.stringify({ immutable: true, data: { 'ca.crt': workspace.ca.crt } }));
    await workspace.kubectl(`patch configmap kube-root-ca.crt --patch-file=${workspace.folder}/patch.json`);
    await workspace.create(workload('Deployment', 'listed'), token('stale', workspace.ca.crt));
    workspace.planFor(['peer'], [], { restart: [`${workspace.namespace}/deploy/listed`] });

    const running = workspace.startBelay(`${rotate} --ca ca`);
    await running.waitForLog(
      /wait until kube-root-ca.crt[^]*not reached ConfigMap \S+kube-root-ca.crt, Secret \S+stale/,
    );
    await workspace.create(token('fresh', workspace.read('pki/ca.crt')));
    await workspace.kubectl('delete configmap kube-root-ca.crt --wait=false');
    await running.waitForLog(/not reached Secret \S+stale\n/);
    expect([await workspace.restarts(), workspace.read('pki/ca.key')]).toEqual([
      { listed: 0 },
      workspace.ca.key,
    ]);
    await workspace.kubectl('delete secret stale');
    expect(await running.ended).toMatchObject({ status: 0 });
    expect(await workspace.restarts()).toEqual({ listed: 1 });
  });
});
