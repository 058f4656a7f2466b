// The files that a rotation writes: bundles, kubeconfigs, keys and values.
import { chmodSync, cpSync, existsSync, lstatSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'vitest';
import { kubectlFor } from '../../harness/kubectl.fixture.ts';
import { startTlsProxy } from './tls-proxy.fixture.ts';
import { certWorkspace } from './workspace.fixture.ts';

const rotate = 'certs rotate --plan plan.yaml --yes';
const block = (pem: string, indent: string) => `|\n${pem.replace(/^(?=.)/gm, indent)}`;
const crlf = (text: string) => text.replaceAll('\n', '\r\n');
const peer = { name: 'peer', authority: 'ca', certFile: 'pki/peer.crt', keyFile: 'pki/peer.key' };

describe.concurrent('belay certs rotate', () => {
  test('updates a kubeconfig as one and a bundle in place, and a replaced authority stays out', async (context) => {
    const { expect } = context;
    const workspace = await certWorkspace(context);
    const [ca, other] = [await workspace.authority('ca'), await workspace.authority('other')];
    const client = await workspace.leaf('scheduler', { usage: 'clientAuth' });
    await Promise.all([workspace.leaf('peer'), workspace.leaf('kubelet', { usage: 'clientAuth' })]);
    const kubeconfigOf = (bundle: string, { crt, key }: typeof client) => `# the scheduler's
clusters:
- name: other
  cluster: {server: 'https://other.invalid', certificate-authority-data: ${btoa(other.crt)}}
- name: own
  cluster:
    certificate-authority-data: ${btoa(bundle)} # ours
    server: https://own.invalid
contexts: [{name: own, context: {cluster: own, user: scheduler}}]
current-context: own
users:
- name: scheduler
  user:
    client-certificate-data: ${btoa(crt)}
    client-key-data: ${btoa(key)}
- {name: kubelet, user: {client-certificate: pki/kubelet.crt, client-key: pki/kubelet.key}}
`;
    const bundleOf = (ours: string) => crlf(`# ours\n${ours}\nA partner\n=========\n${other.crt}`);
    workspace.write('real/scheduler.conf', kubeconfigOf(ca.crt, client), 0o640);
    symlinkSync('real/scheduler.conf', join(workspace.folder, 'scheduler.conf'));
    workspace.write('bundle.pem', bundleOf(ca.crt), 0o444);
    const trustedBy = [{ file: 'scheduler.conf' }, { file: 'bundle.pem' }];
    const plan = (...certificates: object[]) =>
      workspace.plan({ authority: { trustedBy, restart: [] }, certificates });
    await workspace.kubectl(`create namespace ${workspace.namespace}`);
    plan(peer);
    cpSync(join(workspace.folder, 'pki'), join(workspace.folder, 'checkout'), { recursive: true });

    await workspace.succeed(`${rotate} --ca ca`);
    await workspace.refuses(
      `${rotate} --finish`,
      /scheduler.conf: the user 'kubelet' still has a client certificate of the old/,
    );
    plan(peer, { ...peer, name: 'kubelet', certFile: 'pki/kubelet.crt', keyFile: 'pki/kubelet.key' });
    await workspace.succeed(`${rotate} --ca ca`);
    await workspace.succeed(`${rotate} --finish`);
    const next = workspace.read('pki/ca.crt');
    const [crt = '', key = ''] = [...workspace.read('scheduler.conf').matchAll(/client-\w+-data: (.*)/g)].map(
      ([, data = '']) => atob(data),
    );
    expect([workspace.read('scheduler.conf'), workspace.read('bundle.pem')]).toEqual([
      kubeconfigOf(next, { crt, key }),
      bundleOf(next),
    ]);
    expect(lstatSync(join(workspace.folder, 'scheduler.conf')).isSymbolicLink()).toBe(true);
    expect(
      ['scheduler.conf', 'bundle.pem'].map((file) => statSync(join(workspace.folder, file)).mode & 0o777),
    ).toEqual([0o640, 0o444]);
    const tls = { crt: workspace.read('pki/peer.crt'), key: workspace.read('pki/peer.key') };
    const server = await startTlsProxy(context, { tls, clientCa: next });
    expect(
      await kubectlFor(join(workspace.folder, 'scheduler.conf'))(`--server=${server} get --raw=/api`),
    ).toContain('APIVersions');

    cpSync(join(workspace.folder, 'checkout'), join(workspace.folder, 'pki'), { recursive: true });
    for (const flags of ['', ' --renew-ca ca', ' --ca ca'])
      await workspace.refuses(rotate + flags, /authority ca: it has been replaced: scheduler.conf trusts/);
  });

  test('refuses a file that is not what the plan says, before any change', async (context) => {
    const { expect } = context;
    const workspace = await certWorkspace(context);
    const [ca, other] = [await workspace.authority('ca'), await workspace.authority('other')];
    const [pair, stranger] = [await workspace.leaf('peer'), await workspace.leaf('stranger')];
    await workspace.install({ ca: ca.crt, tls: await workspace.leaf('web') });
    const asBundle = (file: string) => ({ authority: { trustedBy: [{ file }] } });
    symlinkSync('nowhere', join(workspace.folder, 'dangling'));
    const rows: [string, Record<string, object>, RegExp][] = [
      [
        `ca: ${block(ca.crt, '  ')}`,
        asBundle('odd'),
        /odd: it should hold a bundle in PEM, but line 1 is something else/,
      ],
      [stranger.crt, asBundle('odd'), /has only a leaf/],
      [
        `clusters: [{cluster: {certificate-authority-data: ${btoa(other.crt)}}}]`,
        asBundle('odd'),
        /no cluster in this kubeconfig trusts/,
      ],
      ['', asBundle('dangling'), /symbolic link to nothing/],
      [
        `${pair.key}[server]\n`,
        { certificates: [{ ...peer, keyFile: 'odd' }] },
        /should hold a key in PEM, but line \d+/,
      ],
      [pair.crt + pair.key, { certificates: [{ ...peer, certFile: 'odd' }] }, /has a block of the type 'ec /],
      [
        stranger.crt,
        { leaf: { certFile: 'odd', keyFile: 'new.key' } },
        /CN=stranger', which is not the certificate web/,
      ],
      [
        stranger.key,
        { leaf: { certFile: 'new.crt', keyFile: 'odd' } },
        /a key that is not that of the certificate web/,
      ],
      ['', { leaf: { certFile: 'odd', keyFile: 'pki/../odd' } }, /it is the same file as odd/],
    ];
    for (const [text, planned, message] of rows) {
      workspace.write('odd', text);
      workspace.plan(planned);
      await workspace.refuses(`${rotate} --ca ca`, message);
      expect(workspace.read('odd')).toBe(text);
    }
    expect([await workspace.revisions(), existsSync(join(workspace.folder, '.belay'))]).toEqual([1, false]);
  });

  test('writes values back, so that plain Helm keeps them', async (context) => {
    const { expect } = context;
    const workspace = await certWorkspace(context);
    const [ca, tls] = [await workspace.authority('ca'), await workspace.leaf('web')];
    const valuesOf = ({ crt, key }: typeof tls) =>
      crlf(
        `# the site's\ntls:\n    crt: ${block(crt, '        ')}\n    key: ${block(key, '     ')}colour:   green # ours\n`,
      );
    workspace.write('values.yaml', valuesOf(tls));
    chmodSync(join(workspace.folder, 'values.yaml'), 0o640);
    const component = { valuesFiles: ['values.yaml'], values: { ca: ca.crt } };
    await workspace.install({}, { component });
    const plan = workspace.read('plan.yaml');

    workspace.write('sealed.yaml', 'tls: {key: "ENC[AES256_GCM,data:AA==]"}\nsops: {mac: "ENC[]"}\n');
    workspace.plan({ component: { ...component, valuesFiles: ['values.yaml', 'sealed.yaml'] } });
    await workspace.refuses(
      `${rotate} --write-values`,
      /tls.key of app: it cannot be written back, since sealed.yaml is encrypted by sops/,
    );
    workspace.plan({ component });
    await workspace.succeed(rotate);
    expect((await workspace.succeed('certs write-values --plan plan.yaml --dry-run')).stdout).toBe(
      'Would write tls.crt, tls.key to values.yaml.\n',
    );
    expect(workspace.read('values.yaml')).toBe(valuesOf(tls));
    await workspace.succeed('certs write-values --plan plan.yaml');
    expect(workspace.read('values.yaml')).toBe(valuesOf(await workspace.live()));

    await workspace.succeed(`${rotate} --ca ca`);
    const { written } = (await workspace.succeed(`${rotate} --finish --write-values -o json`)).json();
    expect(written.map(({ file }) => file).toSorted()).toEqual(['plan.yaml', 'values.yaml']);
    const live = await workspace.live();
    expect([workspace.read('values.yaml'), workspace.read('plan.yaml')]).toEqual([
      valuesOf(live),
      plan.replace(JSON.stringify(ca.crt), JSON.stringify(workspace.read('pki/ca.crt'))),
    ]);
    expect(statSync(join(workspace.folder, 'values.yaml')).mode & 0o777).toBe(0o640);
    expect(await workspace.helm('upgrade app ./app -f values.yaml --set-file ca=pki/ca.crt')).toBe(0);
    expect(await workspace.live()).toEqual(live);

    workspace.write('old.crt', ca.crt);
    expect(await workspace.helm('upgrade app ./app -f values.yaml --set-file ca=old.crt')).toBe(0);
    await workspace.refuses(rotate, /its value ca has gone back to what an earlier rotation replaced/);
  });
});
