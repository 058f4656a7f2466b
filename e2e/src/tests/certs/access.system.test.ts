// Rotations of what Belay itself reaches the cluster with.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'vitest';
import { kubectlFor } from '../../harness/kubectl.fixture.ts';
import { startFront } from './front.fixture.ts';
import { certSite } from './site.fixture.ts';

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
  ] as const)('mends a kubeconfig whose $expired has expired', async (row, context) => {
    const { expect } = context;
    const site = await certSite(context, row.major);
    const [ca, tls] = [await site.authority('ca', { days: row.days }), await site.leaf('web')];
    await site.install({ ca: ca.crt, tls });
    await site.leaf('admin', { usage: 'clientAuth', days: [-90, -1] });
    const hasClient = row.expired === 'client certificate';
    const server = await startFront(context, { tls, clientCa: hasClient ? ca.crt : undefined });
    const client = { 'client-certificate': 'pki/admin.crt', 'client-key': 'pki/admin.key' };
    site.write('kubeconfig', kubeconfigOf(server, hasClient ? client : undefined));
    const kubeconfig = join(site.folder, 'kubeconfig');
    const ask = () => kubectlFor(kubeconfig)('get --raw=/api');
    await expect(ask()).rejects.toThrow(row.failure);

    await site.succeed(renew, { kubeconfig });
    expect(await ask()).toContain('APIVersions');
    expect((await site.live()).ca).toBe(site.read('pki/ca.crt'));
  });

  test('sends any other rotation to --renew-ca while that authority has expired', async (context) => {
    const { expect } = context;
    const site = await certSite(context);
    await site.authority('ca', { days: [-400, -1] });
    site.write('kubeconfig', kubeconfigOf(await startFront(context, { tls: await site.leaf('web') })));
    site.plan();
    const kubeconfig = join(site.folder, 'kubeconfig');
    for (const flags of ['--yes', '--ca ca --yes'])
      expect(await site.belay(`certs rotate --plan plan.yaml ${flags}`, { kubeconfig })).toMatchObject({
        status: 2,
        stderr: expect.stringMatching(/its authority expired on.*--renew-ca/),
      });
  });

  test('refuses an API server whose own certificate has expired, unless told to trust it', async (context) => {
    const { expect } = context;
    const site = await certSite(context);
    const days = [-400, -1];
    const [ca, tls] = [await site.authority('ca', { days }), await site.leaf('web', { days })];
    await site.install({ ca: ca.crt, tls });
    site.write('kubeconfig', kubeconfigOf(await startFront(context, { tls })));
    const kubeconfig = join(site.folder, 'kubeconfig');
    expect(await site.belay(renew, { kubeconfig })).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/its certificate expired on.*--kube-insecure-skip-tls-verify/),
    });
    await site.succeed(`${renew} --kube-insecure-skip-tls-verify`, { kubeconfig });
    await site.verify((await site.live()).crt, site.read('pki/ca.crt'));
  });

  test("refuses a cloud provider's serving certificate and its authority, and no other leaf", async (context) => {
    const { expect } = context;
    const site = await certSite(context);
    await site.authority('ca');
    await site.kubectl(`create namespace ${site.namespace}`);
    const [tls, peer] = [await site.leaf('server'), await site.leaf('peer')];
    const server = await startFront(context, { tls, gitVersion: 'v1.34.3-eks-0123abc' });
    site.write('kubeconfig', kubeconfigOf(server));
    const certificates = ['server', 'peer'].map((name) => ({
      name,
      authority: 'ca',
      certFile: `pki/${name}.crt`,
      keyFile: `pki/${name}.key`,
    }));
    site.plan({ certificates, authority: { trustedBy: [], restart: [] } });
    const rotate = (flags: string) =>
      site.belay(`certs rotate --plan plan.yaml ${flags}`, { kubeconfig: join(site.folder, 'kubeconfig') });
    for (const flags of ['--only server', '--renew-ca ca', '--ca ca'])
      expect(await rotate(`${flags} --yes`)).toMatchObject({
        status: 2,
        stderr: expect.stringContaining('Amazon EKS manages it'),
      });
    expect(existsSync(join(site.folder, '.belay'))).toBe(false);
    expect(await rotate('--only peer --yes')).toMatchObject({ status: 0 });
    expect([site.read('pki/server.crt'), site.read('pki/peer.crt') === peer.crt]).toEqual([tls.crt, false]);
  });
});
