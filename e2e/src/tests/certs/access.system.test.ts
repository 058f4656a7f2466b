// Rotations of what Belay itself reaches the cluster with.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'vitest';
import { kubectlFor } from '../../harness/kubectl.fixture.ts';
import { startTlsProxy } from './tls-proxy.fixture.ts';
import { certWorkspace } from './workspace.fixture.ts';

const renew = 'certs rotate --plan plan.yaml --renew-ca ca --yes';

function kubeconfigOf(server: string, user: object = { token: 'any' }) {
  return JSON.stringify({
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': 'own',
    contexts: [{ name: 'own', context: { cluster: 'own', user: 'own' } }],
    clusters: [{ name: 'own', cluster: { server, 'certificate-authority': 'pki/ca.crt' } }],
    users: [{ name: 'own', user }],
  });
}

describe.concurrent('belay certs rotate', () => {
  test.for([
    { expired: 'authority', days: [-400, -1], failure: /certificate has expired/, major: 4 },
    { expired: 'client certificate', days: [-400, 30], failure: /logged in|credentials/, major: 3 },
  ] as const)('fixes a kubeconfig whose $expired has expired', async (row, context) => {
    const { expect } = context;
    const workspace = await certWorkspace(context, row.major);
    const [ca, tls] = [await workspace.authority('ca', { days: row.days }), await workspace.leaf('web')];
    await workspace.install({ ca: ca.crt, tls });
    await workspace.leaf('admin', { usage: 'clientAuth', days: [-90, -1] });
    const hasClient = row.expired === 'client certificate';
    const server = await startTlsProxy(context, { tls, clientCa: hasClient ? ca.crt : undefined });
    const client = { 'client-certificate': 'pki/admin.crt', 'client-key': 'pki/admin.key' };
    workspace.write('kubeconfig', kubeconfigOf(server, hasClient ? client : undefined));
    const kubeconfig = join(workspace.folder, 'kubeconfig');
    const ask = () => kubectlFor(kubeconfig)('get --raw=/api');
    await expect(ask()).rejects.toThrow(row.failure);

    await workspace.succeed(renew, { kubeconfig });
    expect(await ask()).toContain('APIVersions');
    expect((await workspace.live()).ca).toBe(workspace.read('pki/ca.crt'));
  });

  test('sends any other rotation to --renew-ca while that authority has expired', async (context) => {
    const { expect } = context;
    const workspace = await certWorkspace(context);
    await workspace.authority('ca', { days: [-400, -1] });
    workspace.write(
      'kubeconfig',
      kubeconfigOf(await startTlsProxy(context, { tls: await workspace.leaf('web') })),
    );
    workspace.plan();
    const kubeconfig = join(workspace.folder, 'kubeconfig');
    for (const flags of ['--yes', '--ca ca --yes'])
      expect(await workspace.belay(`certs rotate --plan plan.yaml ${flags}`, { kubeconfig })).toMatchObject({
        status: 2,
        stderr: expect.stringMatching(/its authority expired on.*--renew-ca/),
      });
  });

  test('refuses an API server whose own certificate has expired, unless told to trust it', async (context) => {
    const { expect } = context;
    const workspace = await certWorkspace(context);
    const days = [-400, -1];
    const [ca, tls] = [await workspace.authority('ca', { days }), await workspace.leaf('web', { days })];
    await workspace.install({ ca: ca.crt, tls });
    workspace.write('kubeconfig', kubeconfigOf(await startTlsProxy(context, { tls })));
    const kubeconfig = join(workspace.folder, 'kubeconfig');
    expect(await workspace.belay(renew, { kubeconfig })).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/its certificate expired on.*--kube-insecure-skip-tls-verify/),
    });
    await workspace.succeed(`${renew} --kube-insecure-skip-tls-verify`, { kubeconfig });
    await workspace.verify((await workspace.live()).crt, workspace.read('pki/ca.crt'));
  });

  test("refuses a cloud provider's serving certificate and its authority, and no other leaf", async (context) => {
    const { expect } = context;
    const workspace = await certWorkspace(context);
    await workspace.authority('ca');
    await workspace.kubectl(`create namespace ${workspace.namespace}`);
    const [tls, peer] = [await workspace.leaf('server'), await workspace.leaf('peer')];
    const server = await startTlsProxy(context, { tls, gitVersion: 'v1.34.3-eks-0123abc' });
    workspace.write('kubeconfig', kubeconfigOf(server));
    const certificates = ['server', 'peer'].map((name) => ({
      name,
      authority: 'ca',
      certFile: `pki/${name}.crt`,
      keyFile: `pki/${name}.key`,
    }));
    workspace.plan({ certificates, authority: { trustedBy: [], restart: [] } });
    const rotate = (flags: string) =>
      workspace.belay(`certs rotate --plan plan.yaml ${flags}`, {
        kubeconfig: join(workspace.folder, 'kubeconfig'),
      });
    for (const flags of ['--only server', '--renew-ca ca', '--ca ca'])
      expect(await rotate(`${flags} --yes`)).toMatchObject({
        status: 2,
        stderr: expect.stringContaining('Amazon EKS manages it'),
      });
    expect(existsSync(join(workspace.folder, '.belay'))).toBe(false);
    expect(await rotate('--only peer --yes')).toMatchObject({ status: 0 });
    expect([workspace.read('pki/server.crt'), workspace.read('pki/peer.crt') === peer.crt]).toEqual([
      tls.crt,
      false,
    ]);
  });
});
