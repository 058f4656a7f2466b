// There is no kubelet here: what a step would run is read from its pod.
import { beforeAll, expect, inject, test } from 'vitest';
import { until } from '../../harness/assertions.fixture.ts';
import { uniqueName } from '../../harness/belay.fixture.ts';
import { startCommand } from '../../harness/command.ts';
import { controllerForTest } from '../../harness/controller.fixture.ts';
import { startController } from '../../harness/controller.ts';
import {
  connectToCluster,
  createNamespace,
  nodeOf,
  type TestCluster,
  type TestNamespace,
} from '../../harness/namespace.fixture.ts';
import { password, startRegistry, type Registry } from '../../harness/registry.fixture.ts';
import { sequence } from '../../harness/specs.fixture.ts';

const flags = ['--no-leader-election', '--executor-image=localhost/executor:1'];
let cluster: TestCluster;
let registry: Registry;
let trustedHost: string;

beforeAll(async () => {
  registry = await startRegistry();
  return () => registry.stop();
});

beforeAll(async () => {
  cluster = await connectToCluster(inject('kubeconfig'), uniqueName('registry'));
  const { host, authority } = await registry.serveTls();
  trustedHost = host;
  const controller = await startController(
    cluster.kubeconfig,
    [`--instance-id=${cluster.instanceId}`, ...flags],
    (line, launch) => startCommand(line, { env: { ...launch?.env, NODE_EXTRA_CA_CERTS: authority } }),
  );
  await registry.push('plain', 'docker', { Entrypoint: ['/app'], Cmd: ['serve'] });
  return async () => {
    cluster.client.close();
    await controller.shutDown();
  };
});

const imagePullSecrets = [{ name: 'pull' }];

async function namespaceWithPullSecret(secret = password, home = cluster, host = registry.host) {
  const ns = await createNamespace(home);
  const auths = { [host]: { username: 'reader', password: secret } };
  const stringData = { '.dockerconfigjson': JSON.stringify({ auths }) };
  await ns.make('Secret', 'pull', { type: 'kubernetes.io/dockerconfigjson', stringData });
  await until(() => ns.find('ServiceAccount', 'default'));
  return ns;
}

/** The words that the wrapper is given, or the message of the step when it gets no pod. */
async function commandOf(ns: TestNamespace, container: object, spec: object = { imagePullSecrets }) {
  const name = uniqueName('wf');
  const outputs = { parameters: [{ name: 'out', valueFrom: { path: '/out' } }] };
  await ns.submit(
    name,
    sequence({ work: { container: { image: `${registry.host}/app:plain`, ...container }, outputs } }, spec),
  );
  return until(async () => {
    const step = nodeOf(await ns.find('Workflow', name), 'work');
    const [pod] = await ns.list('Pod', `workflows.argoproj.io/workflow=${name}`);
    const { command, args = [] } = pod?.spec.containers.at(-1) ?? {};
    // The wrapper's own words end with the path of the termination message.
    const own = command?.slice(command.indexOf('/dev/termination-log') + 1).concat(args);
    return step?.phase === 'Error' ? step.message : own;
  });
}

test("the entrypoint is the image's, and so is the cmd unless the step has args", async () => {
  const ns = await namespaceWithPullSecret();
  expect(await commandOf(ns, {})).toEqual(['/app', 'serve']);
  expect(await commandOf(ns, { args: ['$(MINE)'] })).toEqual(['/app', '$(MINE)']);
  expect(await commandOf(ns, { args: [] })).toEqual(['/app']);
});

test('an OCI image is found by its digest, and its dollars are kept from the kubelet', async () => {
  const { digest } = await registry.push('shell', 'oci', { Cmd: ['sh', '-c', 'echo $$ $(HOME)'] });
  const image = `${registry.host}/app:plain@${digest}`;
  expect(await commandOf(await namespaceWithPullSecret(), { image })).toEqual([
    'sh',
    '-c',
    'echo $$$$ $$(HOME)',
  ]);
});

test.for(['docker', 'oci'] as const)("an index (%s) gives the pod's architecture", async (format) => {
  await registry.pushIndex(format, format, ['s390x', 'arm64', 'amd64']);
  const [ns, container] = [await namespaceWithPullSecret(), { image: `${registry.host}/app:${format}` }];
  const on = (arch: string) =>
    commandOf(ns, container, { imagePullSecrets, nodeSelector: { 'kubernetes.io/arch': arch } });
  expect(await commandOf(ns, container)).toEqual([process.arch.replace('x64', 'amd64')]);
  expect(await on('s390x')).toEqual(['s390x']);
  expect(await on('riscv64')).toContain('it is not built for linux/riscv64');
});

test("a service account's dockercfg is tried after a Secret that is refused", async () => {
  const ns = await namespaceWithPullSecret('stale');
  const stringData = {
    '.dockercfg': JSON.stringify({ [`https://${registry.host}/v1/`]: { auth: btoa(`reader:${password}`) } }),
  };
  await ns.make('Secret', 'old', { type: 'kubernetes.io/dockercfg', stringData });
  await ns.make('ServiceAccount', 'puller', { imagePullSecrets: [{ name: 'gone' }, { name: 'old' }] });
  expect(await commandOf(ns, {}, { imagePullSecrets, serviceAccountName: 'puller' })).toEqual([
    '/app',
    'serve',
  ]);
});

test('HTTPS works with an authority that is trusted, and is not given up for one that is not', async () => {
  const from = async (host: string) =>
    commandOf(await namespaceWithPullSecret(password, cluster, host), { image: `${host}/app:plain` });
  expect(await from(trustedHost)).toEqual(['/app', 'serve']);
  expect(await from((await registry.serveTls()).host)).toContain('SELF_SIGNED_CERT');
});

test('what one login was told is told to no one else', async () => {
  const ns = await namespaceWithPullSecret();
  expect(await commandOf(ns, {})).toEqual(['/app', 'serve']);
  expect(await commandOf(ns, {}, {})).toContain('wants credentials, and no pull Secret has any for it');
  const refused = await commandOf(await namespaceWithPullSecret('wrong-guess'), {});
  expect(refused).toMatch(
    /cannot read the file of output 'out'.*refused the credentials.*Give the step a command/,
  );
  expect(refused).not.toMatch(new RegExp(`wrong-guess|${btoa('reader:wrong-guess')}`));
});

test('a failure names its cause', async () => {
  const ns = await namespaceWithPullSecret();
  const stopped = await startRegistry();
  await stopped.stop();
  await registry.push('empty', 'oci', {});
  expect(await commandOf(ns, { image: `${registry.host}/app:none` })).toContain(
    'does not have it (HTTP 404)',
  );
  expect(await commandOf(ns, { image: `${registry.host}/app:empty` })).toContain('its image has none');
  expect(await commandOf(ns, { image: `${stopped.host}/app` })).toContain(
    `cannot reach ${stopped.host} (ECONNREFUSED)`,
  );
  expect(await commandOf(ns, { image: 'localhost/app:1' })).toContain('is in no registry');
  expect(await commandOf(ns, {}, { imagePullSecrets: [{ name: 'typo' }] })).toContain(
    "the Secret 'typo' does not exist",
  );
});

test('without the right to read Secrets, a result falls back to the log, with a warning', async () => {
  const instanceId = uniqueName('limited');
  const ns = await namespaceWithPullSecret(password, { ...cluster, instanceId });
  await ns.make('ServiceAccount', 'controller');
  await ns.grant('controller', ['*'], ['workflows', 'pods', 'events', 'serviceaccounts']);
  const scope = [`--instance-id=${instanceId}`, `--namespace=${ns.namespace}`];
  await controllerForTest(await ns.kubeconfigOf('controller'), [...scope, ...flags]);
  const steps = sequence(
    { work: { container: { image: `${registry.host}/app:plain` } } },
    { imagePullSecrets },
  );
  const [main, work] = steps.templates;
  const outputs = {
    parameters: [{ name: 'said', valueFrom: { parameter: '{{steps.work.outputs.result}}' } }],
  };
  await ns.submit('plain', { ...steps, templates: [{ ...main, outputs }, work] });
  expect((await ns.podOf('plain', 'work')).spec.initContainers).toBeUndefined();
  const warning = await until(async () =>
    (await ns.list('Event')).find(({ reason }) => reason === 'WorkflowNodeWarning'),
  );
  expect(warning.message).toMatch(/its result is its whole log.*Belay may not read the Secret 'pull'/);
});
