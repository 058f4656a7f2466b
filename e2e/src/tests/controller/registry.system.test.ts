// There is no kubelet here: what a step would run is read from its pod.
import { beforeAll, expect, inject, onTestFinished, test } from 'vitest';
import { uniqueName } from '../../harness/belay.fixture.ts';
import { startCommand } from '../../harness/command.ts';
import { launchController } from '../../harness/controller.ts';
import { password, startRegistry, type Registry } from './registry.fixture.ts';
import { inTurn } from './specs.fixture.ts';
import { connect, nodeOf, tenantOf, until, type Cluster, type Tenant } from './tenant.fixture.ts';

const flags = ['--no-leader-election', '--executor-image=localhost/executor:1'];
let cluster: Cluster;
let registry: Registry;
let trustedHost: string;

beforeAll(async () => {
  registry = await startRegistry();
  return () => registry.stop();
});

beforeAll(async () => {
  cluster = await connect(inject('kubeconfig'), uniqueName('registry'));
  const { host, authority } = await registry.serveTls();
  trustedHost = host;
  const controller = await launchController(
    cluster.kubeconfig,
    [`--instance-id=${cluster.instanceId}`, ...flags],
    (line, launch) => startCommand(line, { env: { ...launch?.env, NODE_EXTRA_CA_CERTS: authority } }),
  );
  await registry.push('plain', 'docker', { Entrypoint: ['/app'], Cmd: ['serve'] });
  return async () => {
    cluster.client.close();
    await controller.retire();
  };
});

const imagePullSecrets = [{ name: 'pull' }];

async function tenantWith(secret = password, home = cluster, host = registry.host) {
  const tenant = await tenantOf(home);
  const auths = { [host]: { username: 'reader', password: secret } };
  const stringData = { '.dockerconfigjson': JSON.stringify({ auths }) };
  await tenant.make('Secret', 'pull', { type: 'kubernetes.io/dockerconfigjson', stringData });
  await until(() => tenant.find('ServiceAccount', 'default'));
  return tenant;
}

/** The words that the wrapper is given, or the message of the step when it gets no pod. */
async function commandOf(tenant: Tenant, container: object, spec: object = { imagePullSecrets }) {
  const name = uniqueName('wf');
  const outputs = { parameters: [{ name: 'out', valueFrom: { path: '/out' } }] };
  await tenant.submit(
    name,
    inTurn({ work: { container: { image: `${registry.host}/app:plain`, ...container }, outputs } }, spec),
  );
  return until(async () => {
    const step = nodeOf(await tenant.find('Workflow', name), 'work');
    const [pod] = await tenant.list('Pod', `workflows.argoproj.io/workflow=${name}`);
    return step?.phase === 'Error' ? step.message : pod?.spec.containers[0].args;
  });
}

test("the entrypoint is the image's, and so is the cmd unless the step has args", async () => {
  const tenant = await tenantWith();
  expect(await commandOf(tenant, {})).toEqual(['/app', 'serve']);
  expect(await commandOf(tenant, { args: ['$(MINE)'] })).toEqual(['/app', '$(MINE)']);
  expect(await commandOf(tenant, { args: [] })).toEqual(['/app']);
});

test('an OCI image is found by its digest, and its dollars are kept from the kubelet', async () => {
  const { digest } = await registry.push('shell', 'oci', { Cmd: ['sh', '-c', 'echo $$ $(HOME)'] });
  const image = `${registry.host}/app:plain@${digest}`;
  expect(await commandOf(await tenantWith(), { image })).toEqual(['sh', '-c', 'echo $$$$ $$(HOME)']);
});

test.for(['docker', 'oci'] as const)("an index (%s) gives the pod's architecture", async (format) => {
  await registry.pushIndex(format, format, ['s390x', 'arm64', 'amd64']);
  const [tenant, container] = [await tenantWith(), { image: `${registry.host}/app:${format}` }];
  const on = (arch: string) =>
    commandOf(tenant, container, { imagePullSecrets, nodeSelector: { 'kubernetes.io/arch': arch } });
  expect(await commandOf(tenant, container)).toEqual([process.arch.replace('x64', 'amd64')]);
  expect(await on('s390x')).toEqual(['s390x']);
  expect(await on('riscv64')).toContain('it is not built for linux/riscv64');
});

test("a service account's dockercfg is tried after a Secret that is refused", async () => {
  const tenant = await tenantWith('stale');
  const stringData = {
    '.dockercfg': JSON.stringify({ [`https://${registry.host}/v1/`]: { auth: btoa(`reader:${password}`) } }),
  };
  await tenant.make('Secret', 'old', { type: 'kubernetes.io/dockercfg', stringData });
  await tenant.make('ServiceAccount', 'puller', { imagePullSecrets: [{ name: 'gone' }, { name: 'old' }] });
  expect(await commandOf(tenant, {}, { imagePullSecrets, serviceAccountName: 'puller' })).toEqual([
    '/app',
    'serve',
  ]);
});

test('HTTPS works with an authority that is trusted, and is not given up for one that is not', async () => {
  const from = async (host: string) =>
    commandOf(await tenantWith(password, cluster, host), { image: `${host}/app:plain` });
  expect(await from(trustedHost)).toEqual(['/app', 'serve']);
  expect(await from((await registry.serveTls()).host)).toContain('SELF_SIGNED_CERT');
});

test('what one login was told is told to no one else', async () => {
  const tenant = await tenantWith();
  expect(await commandOf(tenant, {})).toEqual(['/app', 'serve']);
  expect(await commandOf(tenant, {}, {})).toContain('wants credentials, and no pull Secret has any for it');
  const refused = await commandOf(await tenantWith('wrong-guess'), {});
  expect(refused).toMatch(
    /cannot read the file of output 'out'.*refused the credentials.*Give the step a command/,
  );
  expect(refused).not.toMatch(new RegExp(`wrong-guess|${btoa('reader:wrong-guess')}`));
});

test('a failure names its cause', async () => {
  const tenant = await tenantWith();
  const stopped = await startRegistry();
  await stopped.stop();
  await registry.push('empty', 'oci', {});
  expect(await commandOf(tenant, { image: `${registry.host}/app:none` })).toContain(
    'does not have it (HTTP 404)',
  );
  expect(await commandOf(tenant, { image: `${registry.host}/app:empty` })).toContain('its image has none');
  expect(await commandOf(tenant, { image: `${stopped.host}/app` })).toContain(
    `cannot reach ${stopped.host} (ECONNREFUSED)`,
  );
  expect(await commandOf(tenant, { image: 'localhost/app:1' })).toContain('is in no registry');
  expect(await commandOf(tenant, {}, { imagePullSecrets: [{ name: 'typo' }] })).toContain(
    "the Secret 'typo' does not exist",
  );
});

test('without the right to read Secrets, a result falls back to the log, with a warning', async () => {
  const instanceId = uniqueName('limited');
  const tenant = await tenantWith(password, { ...cluster, instanceId });
  await tenant.make('ServiceAccount', 'controller');
  await tenant.grant('controller', ['*'], ['workflows', 'pods', 'events', 'serviceaccounts']);
  const scope = [`--instance-id=${instanceId}`, `--namespace=${tenant.namespace}`];
  const controller = await launchController(await tenant.kubeconfigOf('controller'), [...scope, ...flags]);
  onTestFinished(() => void controller.stop());
  const steps = inTurn(
    { work: { container: { image: `${registry.host}/app:plain` } } },
    { imagePullSecrets },
  );
  const [main, work] = steps.templates;
  const outputs = {
    parameters: [{ name: 'said', valueFrom: { parameter: '{{steps.work.outputs.result}}' } }],
  };
  await tenant.submit('plain', { ...steps, templates: [{ ...main, outputs }, work] });
  expect((await tenant.podOf('plain', 'work')).spec.initContainers).toBeUndefined();
  const warning = await until(async () =>
    (await tenant.list('Event')).find(({ reason }) => reason === 'WorkflowNodeWarning'),
  );
  expect(warning.message).toMatch(/its result is its whole log.*Belay may not read the Secret 'pull'/);
});
