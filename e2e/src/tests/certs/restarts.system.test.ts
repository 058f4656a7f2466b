import { describe, test, type TestContext } from 'vitest';
import { certSite } from './site.fixture.ts';

const rotate = 'certs rotate --plan plan.yaml --yes';

/** With certificates in files alone, so that no release is needed. */
async function fileSite(context: TestContext) {
  const site = await certSite(context);
  const ca = await site.authority('ca');
  await site.kubectl(`create namespace ${site.namespace}`);
  const planFor = (names: string[], restart: string[], authority = {}) =>
    site.plan({
      authority: { trustedBy: [], restart: [], ...authority },
      certificates: names.map((name) => ({
        name,
        authority: 'ca',
        names: [name],
        certFile: `pki/${name}.crt`,
        keyFile: `pki/${name}.key`,
        restart: restart.map((user) => `${site.namespace}/${user}`),
      })),
    });
  const create = (...items: object[]) =>
    site.kubectl('create -f -', JSON.stringify({ apiVersion: 'v1', kind: 'List', items }));
  return { ...site, ca, planFor, create };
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
    const site = await fileSite(context);
    const spec = { replicas: 3, podManagementPolicy: 'Parallel', updateStrategy: { type: 'OnDelete' } };
    await site.create(workload('StatefulSet', 'db', spec));
    site.planFor(['peer'], ['sts/db']);
    const replaced = async () =>
      JSON.parse(await site.kubectl('get pods -o json')).items.map(
        ({ metadata }) => metadata.annotations?.['belay/certificates'] !== undefined,
      );
    const reaches = (pods: boolean[]) =>
      expect.poll(replaced, { timeout: 60_000, interval: 200 }).toEqual(pods);
    // There is no kubelet to say so.
    const status = { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] };
    const makeReady = (pod: string) =>
      site.kubectl(`patch pod ${pod} --subresource=status --type=merge -p ${JSON.stringify({ status })}`);
    await reaches([false, false, false]);
    await Promise.all(['db-0', 'db-1'].map(makeReady));

    const interrupted = site.begin(rotate);
    await interrupted.says(/1 of 3 pods replaced/);
    interrupted.signal('SIGINT');
    await interrupted.ended;
    const running = site.begin(rotate);
    await running.says(/1 of 3 pods replaced/);
    expect(await replaced()).toEqual([false, false, true]);
    await makeReady('db-2');
    await reaches([true, false, true]);
    await makeReady('db-0');
    await reaches([true, true, true]);
    await running.says(/3 of 3 pods replaced/);
    expect(running.child.exitCode).toBeNull();
    await makeReady('db-1');
    expect(await running.ended).toMatchObject({ status: 0 });
  });

  test('refuses a StatefulSet whose partition would keep old pods', async (context) => {
    const { expect } = context;
    const site = await fileSite(context);
    await site.create(workload('StatefulSet', 'db', { updateStrategy: { rollingUpdate: { partition: 1 } } }));
    site.planFor(['peer'], ['sts/db']);
    expect(await site.belay(rotate)).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/StatefulSet \S+db: its partition of 1/),
    });
  });

  test('restarts a workload again for a certificate that joins the plan midway', async (context) => {
    const { expect } = context;
    const site = await fileSite(context);
    await site.create(workload('Deployment', 'web'));
    for (const names of [['first'], ['first', 'second']]) {
      site.planFor(names, ['deploy/web']);
      await site.succeed(`${rotate} --ca ca`);
    }
    expect(await site.restarts()).toEqual({ web: 2 });
  });

  test('restarts those that trust by kube-root-ca.crt or a token only once these have the bundle', async (context) => {
    const { expect } = context;
    const site = await fileSite(context);
    // Immutable, or the controller manager would put its own authority back.
    const token = (name: string, bundle: string) => ({
      apiVersion: 'v1',
      kind: 'Secret',
      type: 'kubernetes.io/service-account-token',
      metadata: { name, annotations: { 'kubernetes.io/service-account.name': 'default' } },
      immutable: true,
      stringData: { 'ca.crt': bundle },
    });
    await site.kubectl('wait --for=create configmap/kube-root-ca.crt serviceaccount/default');
    site.write('patch.json', JSON.stringify({ immutable: true, data: { 'ca.crt': site.ca.crt } }));
    await site.kubectl(`patch configmap kube-root-ca.crt --patch-file=${site.folder}/patch.json`);
    await site.create(workload('Deployment', 'listed'), token('stale', site.ca.crt));
    site.planFor(['peer'], [], { restart: [`${site.namespace}/deploy/listed`] });

    const running = site.begin(`${rotate} --ca ca`);
    await running.says(
      /wait until kube-root-ca.crt[^]*not reached ConfigMap \S+kube-root-ca.crt, Secret \S+stale/,
    );
    await site.create(token('fresh', site.read('pki/ca.crt')));
    await site.kubectl('delete configmap kube-root-ca.crt --wait=false');
    await running.says(/not reached Secret \S+stale\n/);
    expect([await site.restarts(), site.read('pki/ca.key')]).toEqual([{ listed: 0 }, site.ca.key]);
    await site.kubectl('delete secret stale');
    expect(await running.ended).toMatchObject({ status: 0 });
    expect(await site.restarts()).toEqual({ listed: 1 });
  });
});
