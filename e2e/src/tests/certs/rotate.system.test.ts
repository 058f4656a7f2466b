import { createPrivateKey } from 'node:crypto';
import { once } from 'node:events';
import { cpSync, existsSync, rmSync, statSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { describe, test } from 'vitest';
import { fingerprints, firstCertificate } from '../../harness/pki.fixture.ts';
import { certWorkspace } from './workspace.fixture.ts';

const rotate = 'certs rotate --plan plan.yaml';
const untouched = { presenter: 0, checksummed: 0, verifier: 0, listed: 0, bystander: 0 };
const signers = [{ component: 'app', certValue: 'signer.crt', keyValue: 'signer.key' }];

describe.concurrent('belay certs rotate', () => {
  test('asks, restarts each user once, and ends only when the new leaf is served', async (context) => {
    const { expect } = context;
    const workspace = await certWorkspace(context);
    const [ca, tls] = [await workspace.authority('ca'), await workspace.leaf('web', { days: [-80, 10] })];
    const server = await workspace.serve(tls);
    await workspace.install({ ca: ca.crt, tls }, { leaf: { servedAt: [server.address] } });
    const check = async () =>
      (await workspace.belay('certs check --plan plan.yaml -o json')).json().certificates[0];
    expect(await check()).toMatchObject({ name: 'web', findings: [{ code: 'expiring' }] });

    expect((await workspace.succeed(`${rotate} --dry-run`)).stdout).toMatch(
      /upgrade app.*\n.*restart Deployment \S+\/checksummed/,
    );
    expect(await workspace.belay(rotate, { stdin: 'no\n' })).toMatchObject({ status: 2 });
    expect([await workspace.revisions(), existsSync(join(workspace.folder, '.belay'))]).toEqual([1, false]);

    const running = workspace.startBelay(rotate, { stdin: 'y\n' });
    await running.waitForLog(/does not serve the new certificate web/);
    expect(await check()).toMatchObject({ name: 'web', findings: [{ code: 'not-served' }] });
    expect(await workspace.belay(`${rotate} --yes`)).toMatchObject({ status: 3 });
    expect(statSync(join(workspace.folder, '.belay/plan.yaml.rotation.json')).mode & 0o777).toBe(0o600);
    server.present(await workspace.live());
    expect(await running.ended).toMatchObject({ status: 0 });
    expect(await workspace.restarts()).toEqual({ ...untouched, presenter: 1, checksummed: 1 });
    expect(await workspace.belay('certs check --plan plan.yaml')).toMatchObject({ status: 0 });
    expect(workspace.read('.belay/plan.yaml.rotation.json')).not.toContain('KEY');
  });

  test('takes base64, CRLF and a chain, and a later upgrade from elsewhere keeps the result', async (context) => {
    const { expect } = context;
    const workspace = await certWorkspace(context, 3);
    const root = await workspace.authority('root');
    const ca = await workspace.authority('ca', { by: 'root', key: 'RSA in PKCS#1' });
    const web = await workspace.leaf('web', { key: 'RSA in PKCS#1' });
    const saved = (pem: string) => btoa(pem.replaceAll('\n', '\r\n'));
    workspace.write('pki/ca.key', `\uFEFF${ca.key.replaceAll('\n', '\r\n')}`);
    const values = { base64: true, ca: ca.crt, tls: { crt: saved(web.crt + ca.crt), key: saved(web.key) } };
    await workspace.install(values, { leaf: { encoding: 'base64' } });
    const cwd = `${workspace.folder}/elsewhere`;
    for (const part of ['app', 'plan.yaml'])
      cpSync(join(workspace.folder, part), join(cwd, part), { recursive: true });

    await workspace.succeed(`${rotate} --yes`);
    const rotated = await workspace.live();
    expect(fingerprints(rotated.crt)).toEqual([
      expect.not.stringContaining(firstCertificate(web.crt).fingerprint256),
      ...fingerprints(ca.crt),
    ]);
    expect(rotated.key).toMatch(/^-----BEGIN RSA PRIVATE KEY/);
    await workspace.verify(rotated.crt, root.crt);

    const upgradeWith = async (changes: object) => {
      workspace.write('elsewhere/values.json', JSON.stringify({ ...values, ...changes }));
      return (await workspace.succeed('upgrade --plan plan.yaml -o json', { cwd })).json().components[0]
        .action;
    };
    expect(await upgradeWith({})).toBe('skipped');
    expect(await upgradeWith({ colour: 'blue' })).toBe('upgraded');
    expect(await workspace.live()).toEqual({ ...rotated, colour: 'blue' });
    const own = await workspace.leaf('own');
    await upgradeWith({ tls: { crt: btoa(own.crt), key: btoa(own.key) } });
    expect(await workspace.live()).toMatchObject(own);
  });

  test('keeps the other values of a component that gives none', async (context) => {
    const { expect } = context;
    const workspace = await certWorkspace(context);
    const [ca, tls] = [await workspace.authority('ca'), await workspace.leaf('web')];
    await workspace.install({ ca: ca.crt, tls, colour: 'green' });
    workspace.plan({ component: { valuesFiles: [] } });
    await workspace.succeed(`${rotate} --yes`);
    expect(await workspace.live()).toMatchObject({
      colour: 'green',
      crt: expect.not.stringContaining(tls.crt),
    });
  });

  test('waits until its deadline for an API server that is away from the start', async (context) => {
    const { expect } = context;
    const workspace = await certWorkspace(context);
    await workspace.authority('ca');
    workspace.plan();
    const away = createServer((socket) => socket.destroy());
    await once(away.listen(0, '127.0.0.1'), 'listening');
    context.onTestFinished(() => void away.close());
    const server = `--kube-apiserver=https://127.0.0.1:${Object(away.address()).port}`;
    const { stderr } = await workspace.belay(`${rotate} --yes --deadline=20s ${server}`);
    expect(stderr).toContain('was not ready by the deadline');
  });

  test('renews an expired authority in one pass, with files and hooks', async (context) => {
    const { expect } = context;
    const workspace = await certWorkspace(context);
    const ca = await workspace.authority('ca', { days: [-400, -1] });
    const [tls, peer] = [await workspace.leaf('web'), await workspace.leaf('peer', { days: [-31, -1] })];
    const other = await workspace.authority('other');
    const web = { name: 'web', authority: 'ca', component: 'app', certValue: 'tls.crt', keyValue: 'tls.key' };
    await workspace.install(
      { ca: ca.crt + other.crt, tls, signer: ca },
      {
        authority: { signers },
        certificates: [
          web,
          { name: 'peer', authority: 'ca', certFile: 'pki/peer.crt', keyFile: 'pki/peer.key' },
        ],
        hooks: {
          trust: ['cp', 'pki/ca.crt', 'sent ca; $HOME'],
          issue: ['sh', '-c', 'cp pki/peer.crt sent; cat pki/peer.key'],
        },
      },
    );
    expect(await workspace.belay(`${rotate} --yes`)).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/expired on.*--renew-ca ca/),
    });

    const { stderr } = await workspace.succeed(`${rotate} --renew-ca ca --yes`);
    const [renewed, live] = [workspace.read('pki/ca.crt'), await workspace.live()];
    expect(firstCertificate(renewed).checkPrivateKey(createPrivateKey(ca.key))).toBe(true);
    expect([workspace.read('pki/ca.key'), workspace.read('sent ca; $HOME'), live.signerCrt, live.ca]).toEqual(
      [ca.key, renewed, renewed, renewed + other.crt],
    );
    for (const leaf of [tls.crt, live.crt, workspace.read('sent')]) await workspace.verify(leaf, renewed);
    expect(workspace.read('pki/peer.key')).not.toBe(peer.key);
    expect([...stderr.matchAll(/^restarting \S+ \S+\/(\w+)/gm)].map(([, name]) => name)).toEqual([
      'verifier',
      'listed',
      'presenter',
    ]);
    expect(await workspace.restarts()).toEqual({
      presenter: 1,
      checksummed: 1,
      verifier: 1,
      listed: 1,
      bystander: 0,
    });
  });

  test('killed in each phase of a replacement, it finishes with the keys of its first run', async (context) => {
    const { expect } = context;
    const workspace = await certWorkspace(context);
    const [ca, tls] = [await workspace.authority('ca'), await workspace.leaf('web')];
    const hook = ['sh', '-c', 'echo $BELAY_PHASE >> hooks'];
    await workspace.install(
      { ca: ca.crt, tls, signer: ca },
      { authority: { signers }, hooks: { trust: hook, issue: hook, finish: hook } },
    );
    const killedAt = async (flags: string, moment: RegExp) => {
      const running = workspace.startBelay(`${rotate} --ca ca --yes${flags}`);
      await running.waitForLog(moment);
      running.signal('SIGKILL');
      await running.ended;
      // Saves the wait for them to run out, which the tests of Leases cover.
      await workspace.kubectl('delete leases --all');
    };

    await killedAt('', /phase trust[^]*restarting/);
    const { authority, leaves } = JSON.parse(workspace.read('.belay/plan.yaml.rotation.json'));
    const [next, leaf] = [authority.next, leaves[0]];
    expect(await workspace.live()).toMatchObject({
      ca: ca.crt + next.certificate,
      crt: tls.crt,
      signerCrt: ca.crt,
    });
    for (const flags of ['', ' --finish', ' --renew-ca ca'])
      expect(await workspace.belay(`${rotate} --yes${flags}`)).toMatchObject({
        status: 2,
        stderr: expect.stringContaining('rotate --ca ca'),
      });

    await killedAt('', /phase issue[^]*app: upgrading/);
    await workspace.succeed(`${rotate} --ca ca --yes`);
    const switched = {
      crt: leaf.certificate,
      key: leaf.key,
      signerCrt: next.certificate,
      signerKey: next.key,
    };
    expect(await workspace.live()).toMatchObject({ ...switched, ca: ca.crt + next.certificate });
    expect((await workspace.succeed(`${rotate} --ca ca --yes`)).stdout).toContain('--finish');

    await killedAt(' --finish', /running the finish hook[^]*app: upgrading/);
    await workspace.succeed(`${rotate} --ca ca --finish --yes`);
    await workspace.succeed(`${rotate} --finish --yes`);
    await workspace.succeed('upgrade --plan plan.yaml');
    expect(await workspace.live()).toMatchObject({ ...switched, ca: next.certificate });
    expect(['pki/ca.crt', 'pki/ca.key', 'hooks'].map(workspace.read)).toEqual([
      next.certificate,
      next.key,
      'trust\nissue\nfinish\n',
    ]);
    expect(await workspace.restarts()).toEqual({
      presenter: 1,
      checksummed: 1,
      verifier: 2,
      listed: 2,
      bystander: 0,
    });
    await workspace.verify(leaf.certificate, next.certificate);
  });

  test('refuses what it cannot do right, before any change', async (context) => {
    const { expect } = context;
    const workspace = await certWorkspace(context);
    const [ca, tls] = [await workspace.authority('ca'), await workspace.leaf('web')];
    await workspace.authority('other');
    const [peer, stray] = [await workspace.leaf('peer'), await workspace.leaf('stray', { by: 'other' })];
    workspace.write(
      'pki/locked.key',
      await workspace.openssl('pkey -in pki/ca.key -aes256 -passout pass:secret'),
    );
    await workspace.install({ ca: ca.crt, tls, signer: ca });
    const inFiles = (certFile: string, keyFile: string) => ({
      certificates: [{ name: 'peer', authority: 'ca', certFile, keyFile }],
    });
    const refusals: [Record<string, object>, string, RegExp][] = [
      [{ authority: { keyFile: 'pki/other.key' } }, '', /key in pki.other.key does not match/],
      [{ authority: { keyFile: 'pki/locked.key' } }, '', /locked.key: the key is encrypted/],
      [inFiles('pki/peer.crt', 'pki/web.key'), '', /its key does not match/],
      [inFiles('pki/stray.crt', 'pki/stray.key'), '', /issued by 'O=test,CN=other'/],
      [{ leaf: { validity: '4000d' } }, '', /validity of 4000d is too long/],
      [{ leaf: { encoding: 'base64' } }, '', /plain PEM. Remove 'encoding: base64'/],
      [{ leaf: { certValue: 'tls.cert' } }, '', /none in value tls.cert of app/],
      [{ hooks: { issue: ['./absent'] } }, '', /no program '.\/absent'/],
      [{ leaf: { restart: ['default/ds/absent'] } }, '', /DaemonSet default.absent: it does not exist/],
      [
        { authority: { signers: [{ ...signers[0], certValue: 'ca' }] } },
        ' --ca ca',
        /both a signer.*Edit the chart.*--renew-ca ca/,
      ],
      [{}, ' --finish', /no replacement of an authority is under way/],
    ];
    for (const [planned, flags, message] of refusals) {
      workspace.plan(planned);
      expect(await workspace.belay(`${rotate} --yes${flags}`)).toMatchObject({
        status: 2,
        stderr: expect.stringMatching(message),
      });
    }
    await workspace.kubectl('annotate secret tls cert-manager.io/certificate-name=web');
    expect(await workspace.belay(`${rotate} --yes`)).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/cert-manager manages it/),
    });
    expect([
      await workspace.revisions(),
      await workspace.restarts(),
      existsSync(join(workspace.folder, '.belay')),
    ]).toEqual([1, untouched, false]);
    expect([workspace.read('pki/peer.key'), workspace.read('pki/stray.key')]).toEqual([peer.key, stray.key]);
  });
});

test.concurrent("belay certs check lists a cluster's certificates by expiry, with who manages each", async (context) => {
  const { expect } = context;
  const workspace = await certWorkspace(context);
  const [ca, tls] = [await workspace.authority('ca'), await workspace.leaf('web', { days: [-1, 45] })];
  await workspace.install({ ca: ca.crt, tls });
  const check = async (flags = '') => {
    const { status, json } = await workspace.belay(`certs check -n ${workspace.namespace} -o json${flags}`);
    const rows = json().certificates.filter(({ name }) => /^(Secret|kubeconfig|API server)/.test(name));
    return {
      status,
      rows: rows.map(({ name, managedBy, findings }) => [
        name.replace(/ \S+\/| [\d.:]+/, ' ').trim(),
        managedBy,
        ...findings.map(({ code }) => code),
      ]),
    };
  };
  const own = ['Secret tls', `Helm release ${workspace.namespace}/app`];
  expect((await check()).rows).toEqual(
    expect.arrayContaining([own, ['API server', undefined], ['kubeconfig authority', undefined]]),
  );
  expect(await check(' --within 60d')).toMatchObject({
    status: 1,
    rows: expect.arrayContaining([[...own, 'expiring']]),
  });

  await workspace.leaf('old', { days: [-9, -1] });
  workspace.write('pki/junk', 'junk');
  const secret = (name: string, crt: string, key: string) =>
    workspace.kubectl(
      `create secret generic ${name} --type=kubernetes.io/tls --from-file=tls.crt=${workspace.folder}/pki/${crt},tls.key=${workspace.folder}/pki/${key}`,
    );
  await Promise.all([
    secret('old', 'old.crt', 'old.key'),
    secret('mixed', 'ca.crt', 'old.key'),
    secret('junk', 'junk', 'old.key'),
  ]);
  await workspace.kubectl('annotate secret old cert-manager.io/certificate-name=old');
  const { status, rows } = await check();
  expect([status, ...rows.filter(([name]) => name.startsWith('Secret'))]).toEqual([
    1,
    ['Secret junk', undefined, 'unreadable'],
    ['Secret old', 'cert-manager', 'expired'],
    own,
    ['Secret mixed', undefined, 'key-mismatch'],
  ]);
  rmSync(join(workspace.folder, 'pki/ca.key'));
  expect((await workspace.succeed('certs check --plan plan.yaml')).stdout).toMatch(
    /^EXPIRES .*\n\S+ +44d +web .* ok\n/,
  );
});
