// Every PKI here is made by the real kubeadm, in a container whose network has no route out.
import { cpSync, existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { outputOf } from '../../harness/command.ts';
import { NodeContainer } from '../../harness/node/container.ts';
import { configureMachine, network } from '../../harness/node/machine.ts';
import { launcher } from '../../harness/paths.ts';
import { firstCertificate } from '../../harness/pki.fixture.ts';
import { installed } from '../../harness/programs.ts';
import { kubeadmIn, startStaticPods } from './kubeadm.fixture.ts';
import { commandsIn } from './manual.fixture.ts';

let container: NodeContainer;
beforeAll(async () => {
  container = await NodeContainer.open();
  await configureMachine(container);
});
afterAll(() => container?.close());

/** For a cluster that is not running. */
const unreachable = { controlPlaneEndpoint: '127.0.0.1:1' };

type Node = ReturnType<typeof kubeadmIn>;

/** The plan is beside the node's root. There is no default kubeconfig, as for root on a real node. */
function belayFor({ root }: Node) {
  const plan = join(root, 'plan.yaml');
  const start = (line: string, env = {}) =>
    container.start([process.execPath, launcher, 'certs', ...line.split(' '), `--plan=${plan}`], {
      env: { KUBECONFIG: undefined, HOME: root, ...env },
    });
  const json = async (line: string, env = {}) => JSON.parse(await outputOf(start(`${line} -o json`, env)));
  const refuses = async (line: string, message: RegExp) =>
    expect(await start(line).ended).toMatchObject({ status: 2, stderr: expect.stringMatching(message) });
  return { plan, start, json, refuses };
}

const clientIn = (text: string) =>
  firstCertificate(atob(/client-certificate-data: (.*)/.exec(text)?.[1] ?? ''));

/** The serial number of each leaf, by its path. */
function serialsOf({ folder, read }: Node) {
  const files = readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter((file) =>
    /(?<!ca)\.crt$|\.conf$/.test(file),
  );
  const leafIn = (file: string) => (file.endsWith('.conf') ? clientIn : firstCertificate)(read(file));
  return Object.fromEntries(files.map((file) => [file, leafIn(file).serialNumber]));
}

const unchanged = (before: Record<string, string>, node: Node) =>
  Object.entries(serialsOf(node))
    .flatMap(([file, serial]) => (before[file] === serial ? file : []))
    .toSorted();

describe.concurrent('kubeadm', () => {
  test('a control plane starts on what is renewed, and later rotations restart its static pods', async () => {
    const node = kubeadmIn(container, network.nodeName, { certificateValidityPeriod: '2400h' });
    const { json, start, refuses } = belayFor(node);
    await node.makePki();
    const [first, listed] = [serialsOf(node), await node.residualTimes()];
    const [init = '', check = '', rotate] = commandsIn('kubeadm.md');
    expect((await json(init.replace('/etc/kubernetes', node.folder))).unplaced).toEqual([]);
    const checked = (await json(check)).certificates.map(({ name }) => name).join();
    for (const name of Object.keys(listed)) expect(checked).toContain(name);
    const asAdmin = { KUBECONFIG: join(node.folder, 'admin.conf') };
    const rows = (await json(check, asAdmin)).certificates.map(({ name }) => name);
    expect(rows.filter((name) => name.startsWith('kubeconfig '))).toEqual([]);
    const [issue] = (await json(`${rotate} --dry-run`, asAdmin)).phases;
    expect(issue.steps.filter((step) => /^update .*\/admin\.conf/.test(step))).toHaveLength(1);
    await json(`${rotate} --yes`);
    expect([Object.keys(first).length, unchanged(first, node)]).toEqual([12, []]);
    expect(Math.min(...Object.values(await node.residualTimes()))).toBeGreaterThan(99 * 86_400);
    expect(statSync(join(node.folder, 'scheduler.conf')).mode & 0o777).toBe(0o600);

    await startStaticPods(container, node);
    const program = await installed('kubectl');
    const command = (line: string) =>
      [
        program,
        `--kubeconfig=${node.folder}/super-admin.conf`,
        `--cache-dir=${node.root}/cache`,
        '-n=kube-system',
        ...line.split(' '),
      ] as const;
    const kubectl = (line: string) => container.run(command(line));
    const pods = ['kube-apiserver', 'kube-controller-manager', 'kube-scheduler'].map(
      (name) => `${name}-node`,
    );
    await container.retryUntilSuccess(command(`wait --for=condition=Ready pod ${pods.join(' ')}`));
    await container.retryUntilSuccess(command('get serviceaccount/default lease/kube-scheduler'));
    await kubectl(
      'create clusterrolebinding admins --clusterrole=cluster-admin --group=kubeadm:cluster-admins',
    );
    const containers = async () =>
      (await kubectl(`get pod ${pods.join(' ')} -o jsonpath={..containerID}`)).split(' ');

    // A kubelet needs up to a minute to notice that its API server is back, so this test restarts only the others.
    const env = { KUBECONFIG: join(node.root, 'config') };
    cpSync(join(node.folder, 'admin.conf'), env.KUBECONFIG);
    await json(`init --kubeadm ${node.folder} --overwrite`);
    const [second, running] = [serialsOf(node), await containers()];
    const kubeconfigs = ['admin.conf', 'controller-manager.conf', 'scheduler.conf'];
    const some = `rotate --yes ${kubeconfigs.map((name) => `--only etc/kubernetes/${name}`).join(' ')}`;
    const killed = start(some, env);
    await killed.waitForLog(/restarting Pod kube-system\/kube-controller-manager/);
    const holder = await kubectl('get lease belay-certs -o jsonpath={.spec.holderIdentity}');
    await container.run(['busybox', 'kill', '-KILL', String(holder.split('/')[1])]);
    await killed.ended;
    await kubectl('delete lease belay-certs');
    const written = serialsOf(node);
    expect(await json(some, env)).toMatchObject({
      resumed: true,
      restarted: pods.slice(1).map((name) => `Pod kube-system/${name}`),
    });
    expect(unchanged(second, node).filter((file) => kubeconfigs.includes(file))).toEqual([]);
    expect(serialsOf(node)).toEqual(written);
    expect((await containers()).map((id) => running.includes(id))).toEqual([true, false, false]);
    expect(readFileSync(env.KUBECONFIG, 'utf8')).toBe(node.read('admin.conf'));

    await refuses('rotate --ca ca --yes', /controller manager signs with .*ca\.crt.*--renew-ca ca/s);
    const { phases } = await json('rotate --service-account-key --dry-run');
    expect(
      phases.map(({ steps }) => steps.join().match(/(?<=write \S+)sa\.\w+|(?<=Pod kube-system\/)[\w-]+/g)),
    ).toEqual([
      ['sa.pub', pods[0]],
      ['sa.key', pods[0], pods[1]],
    ]);
  });

  test('the folders of two nodes share their authorities, and each gets leaves of its own', async () => {
    const [one, two] = [kubeadmIn(container, 'one', unreachable), kubeadmIn(container, 'two', unreachable)];
    await one.makePki();
    await two.makePki(one.folder);
    const { json, plan, refuses } = belayFor(one);
    const both = `init --kubeadm ${one.folder} --kubeadm ${two.folder}/pki`;
    const found = await json(both);
    expect(found.authorities.map(({ name }) => name).toSorted()).toEqual(['ca', 'etcd-ca', 'front-proxy-ca']);
    expect([found.controlPlaneNodes.map(({ name }) => name), found.serviceAccountKey.signers.length]).toEqual(
      [['one', 'two'], 2],
    );
    const [before, ca, text] = [serialsOf(two), two.read('pki/ca.crt'), readFileSync(plan, 'utf8')];
    await refuses(both, /has authorities, .* already.*--overwrite/s);

    await json('rotate --renew-ca ca --yes');
    expect(two.read('pki/ca.crt')).toBe(one.read('pki/ca.crt'));
    expect(two.read('pki/ca.crt')).not.toBe(ca);
    expect(two.read('scheduler.conf')).toContain(btoa(one.read('pki/ca.crt')));
    expect(unchanged(before, two).filter((file) => !/etcd|front-proxy/.test(file))).toEqual([]);
    const remote = join(two.root, 'remote');
    const copy = JSON.stringify(['cp', '-aT', two.folder, remote]);
    writeFileSync(plan, text.replace('  - name: two\n', `$&    copy: ${copy}\n`));
    await json('rotate --yes');
    writeFileSync(plan, text);
    expect(unchanged(before, two)).toEqual([]);
    expect(readFileSync(join(remote, 'scheduler.conf'), 'utf8')).toBe(two.read('scheduler.conf'));
    expect(firstCertificate(two.read('pki/etcd/peer.crt')).subject).toBe('CN=two');

    cpSync(join(one.folder, 'pki/etcd/ca.crt'), join(two.folder, 'pki/front-proxy-ca.crt'));
    await refuses(`${both} --overwrite`, /front-proxy-ca\.key.*not the key of/s);
    expect(readFileSync(plan, 'utf8')).toBe(text);
  });

  test('with an external authority, a rotation refuses to renew only some, unless they are named', async () => {
    const node = kubeadmIn(container, 'external', unreachable);
    await node.makePki();
    rmSync(join(node.folder, 'pki/ca.key'));
    cpSync(join(node.folder, 'pki/apiserver.crt'), join(node.folder, 'pki/apiserver.crt.old'));
    const { json, plan, refuses } = belayFor(node);
    const { unplaced } = await json(`init --kubeadm ${node.folder} --dry-run`);
    expect([existsSync(plan), unplaced.map(({ where }) => where)]).toEqual([
      false,
      ['authority ca', 'etc/kubernetes/pki/apiserver.crt.old'],
    ]);
    const head =
      '\uFEFF# mine\r\napiVersion: belay/v1 # first\r\nkind: UpgradePlan\r\ncomponents: [{name: app, chart: ./app}]';
    writeFileSync(plan, head);
    await json(`init --kubeadm ${node.folder}`);
    expect(readFileSync(plan, 'utf8').slice(0, head.length + 16)).toBe(`${head}\r\nauthorities:\r\n`);

    const before = serialsOf(node);
    await json('check');
    await refuses(
      'rotate --yes',
      /ca\.key.*cannot be renewed: .*apiserver, .*scheduler\.conf.*--only etcd-peer/s,
    );
    expect(serialsOf(node)).toEqual(before);
    await json('rotate --yes --only etcd-peer');
    expect(unchanged(before, node)).toEqual(
      Object.keys(before)
        .filter((file) => file !== 'pki/etcd/peer.crt')
        .toSorted(),
    );
  });
});
