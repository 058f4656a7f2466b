// Argo is a Deployment without pods here: the check only reads it.
import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { objectAt, parseYaml } from '@belay/core';
import { beforeAll, expect, inject, test } from 'vitest';
import { proxyForTest } from '../../harness/api-proxy.fixture.ts';
import { belay, fileWith, uniqueName } from '../../harness/belay.fixture.ts';
import {
  argo,
  connectToCluster,
  createNamespace,
  type TestCluster,
} from '../../harness/namespace.fixture.ts';
import { root } from '../../harness/paths.ts';
import { pause, sequence } from '../../harness/specs.fixture.ts';
import { instanceLabel } from '../../harness/workflow-cluster.ts';
import { adapted, example } from '../docs/page.fixture.ts';
import { examplesWorkspace } from '../docs/shell.fixture.ts';

const instanceId = uniqueName('argo');
const good = sequence({ hold: pause });
const withPlugin = sequence({ hold: { plugin: { slack: { text: 'hello' } } } });
let cluster: TestCluster;

beforeAll(async () => {
  cluster = await connectToCluster(inject('kubeconfig'), instanceId);
  return () => cluster.client.close();
});

async function installArgo(settings: Record<string, string> = {}, flags: string[] = []) {
  const ns = await createNamespace(cluster);
  const labels = { app: 'workflow-controller' };
  const container = {
    name: 'workflow-controller',
    image: 'example.invalid/argoproj/workflow-controller:v4.1.2',
    args: ['--namespaced', ...flags],
    env: [{ name: 'TZ', value: 'Asia/Tokyo' }],
  };
  const pod = { containers: [container], serviceAccountName: 'argo', nodeSelector: { pool: 'on' } };
  const spec = { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: pod } };
  const deployment = {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name: 'workflow-controller' },
    spec,
  };
  await ns.kubectl('create -f -', JSON.stringify(deployment));
  await ns.make('ConfigMap', 'workflow-controller-configmap', {
    data: { instanceID: instanceId, ...settings },
  });
  const check = async (more: string[] = [], kubeconfig = cluster.kubeconfig) => {
    const result = await belay(['migrate', 'check', '-n', ns.namespace, '-o', 'json', ...more], {
      kubeconfig,
    });
    const findings = result
      .json()
      .findings.map(({ severity, topic, object, message }) =>
        `${severity} ${topic} ${object}: ${message}`.replaceAll(ns.namespace, 'NS'),
      );
    return { status: result.status, findings };
  };
  return { ns, check };
}

test('it reports all that stands in the way, and writes nothing to the cluster', async () => {
  const { ns, check } = await installArgo(
    { persistence: 'nodeStatusOffLoad: true', navColor: 'red', workflowDefaults: 'spec: {entrypoint: main}' },
    ['--burst=9'],
  );
  const own = { labels: { [instanceLabel]: instanceId } };
  const cron = (name: string, workflowSpec: object, metadata = own) =>
    ns.make('CronWorkflow', name, { spec: { schedules: ['@daily'], workflowSpec } }, metadata);
  await ns.make('WorkflowTemplate', 'good', { spec: good });
  await ns.make('WorkflowTemplate', 'plugin', { spec: withPlugin });
  await ns.make('ConfigMap', 'artifact-repositories', { data: { hadoop: 'hdfs: {addresses: [a]}' } });
  await cron('good', { workflowTemplateRef: { name: 'good' } });
  await cron('by-default', { ...good, entrypoint: undefined });
  await cron('dangling', { workflowTemplateRef: { name: 'absent' } });
  await cron('foreign', withPlugin, { labels: { [instanceLabel]: 'other' } });
  const nodes = { a: { id: 'a', name: 'a', type: 'Plugin', phase: 'Succeeded' } };
  await ns.submit('running', good, {}, { status: { phase: 'Running' } });
  await ns.submit('new', good);
  await ns.submit(
    'deploy-1',
    withPlugin,
    { labels: { [`${argo}/completed`]: 'true' } },
    { status: { phase: 'Succeeded', nodes } },
  );

  const writes = new Set<string>();
  const proxy = await proxyForTest(cluster.kubeconfig, {
    beforeRequest: ({ method, url = '' }) => (method === 'GET' ? undefined : void writes.add(url)),
  });
  const { status, findings } = await check([], proxy.kubeconfig);
  expect([status, ...writes]).toEqual([1, '/apis/authorization.k8s.io/v1/subjectaccessreviews']);
  expect(findings.filter((line) => !line.startsWith('warning right'))).toEqual(
    [
      /^error setting ConfigMap NS\/workflow-controller-configmap: persistence.nodeStatusOffLoad/,
      /^error setting ConfigMap NS\/artifact-repositories: the key 'hadoop'/,
      /^error template WorkflowTemplate NS\/plugin: spec.templates\[1\].plugin/,
      /^error cronWorkflow CronWorkflow NS\/dangling: spec.workflowSpec.workflowTemplateRef: .*absent/,
      /^error workflow Workflow NS\/running: it is Running under Argo/,
      /^warning flag Deployment NS\/workflow-controller: --burst/,
      /^warning setting .*: navColor/,
      /^warning workflow Workflow NS\/deploy-1: spec.templates\[1\].plugin/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
});

test('what the caller may not read is an error, and no values are made of it', async () => {
  const { ns, check } = await installArgo();
  const values = fileWith('', 'values.yaml');
  const { status, findings } = await check(['--values', values], await ns.kubeconfigOf('default'));
  expect([status, readFileSync(values, 'utf8')]).toEqual([1, '']);
  for (const what of ['deployments', 'workflowtemplates', 'cronworkflows'])
    expect(findings).toContainEqual(expect.stringMatching(`^error unchecked ${what}.*you may not list them`));
  expect(await belay(['migrate', 'check', '--values', fileWith('mine: 1')])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('not a file that this command wrote'),
  });
});

test("the image is changed only once Argo's account has the rights", async (context) => {
  const { ns, check } = await installArgo();
  const { findings } = await check(['--in-place']);
  expect(findings).toContain(
    'error right ServiceAccount NS/argo: it may not get, list, watch, create, patch, delete pods in NS',
  );
  expect(findings).toContainEqual(expect.stringMatching(/^warning right .* get pods\/log in NS, so /));

  await ns.kubectl(
    `create rolebinding argo --clusterrole cluster-admin --serviceaccount ${ns.namespace}:argo`,
  );
  await ns.grant('argo', ['get'], ['pods']);
  const { run, get } = await examplesWorkspace(context);
  await run(adapted(example('docs/migrate.md', 'kubectl patch'), { '-n argo': `-n ${ns.namespace}` }));
  expect(
    (await get(`deployment workflow-controller -n ${ns.namespace}`)).spec.template.spec.containers,
  ).toMatchObject([
    {
      image: expect.stringContaining('belay-controller'),
      env: expect.arrayContaining([
        { name: 'ARGO_EXECUTOR_IMAGE', value: expect.stringContaining('belay-executor') },
      ]),
    },
  ]);
});

test("the guide installs the chart with Argo's scope and settings", async (context) => {
  const login = { name: 'login', key: 'on' };
  const settings = {
    parallelism: 3,
    retentionPolicy: { completed: 5 },
    persistence: {
      archive: true,
      postgresql: { host: 'db', database: 'argo', userNameSecret: login, passwordSecret: login },
    },
    workflowDefaults: { metadata: { labels: { audited: 'yes', mode: '0755' } } },
  };
  const { ns } = await installArgo({
    ...Object.fromEntries(Object.entries(settings).map(([name, value]) => [name, JSON.stringify(value)])),
    executor: '{image: quay.io/argoproj/argoexec:v4.1.2, imagePullPolicy: Always}',
    workflowRestrictions: 'templateReferencing: ""',
    metricsConfig: '{enabled: true, port: 9090}',
  });
  const { run, get, path } = await examplesWorkspace(context);
  await run(
    adapted(example('docs/migrate.md', 'kubectl scale'), {
      '-n argo': `-n ${ns.namespace}`,
      'apps/controller/chart': join(root, 'apps/controller/chart'),
      ' --wait': '',
    }),
  );
  expect(statSync(path('belay-values.yaml')).mode & 0o777).toBe(0o600);
  const { data } = await ns.find('ConfigMap', 'belay-controller');
  expect(objectAt(parseYaml(data.config)[0]?.value)).toEqual({
    ...settings,
    metricsConfig: {},
    nodeEvents: { enabled: true },
  });
  expect((await get(`deployment belay-controller -n ${ns.namespace}`)).spec.template.spec).toMatchObject({
    nodeSelector: { pool: 'on' },
    containers: [
      {
        env: [{ name: 'TZ', value: 'Asia/Tokyo' }],
        args: expect.arrayContaining([
          `--instance-id=${instanceId}`,
          `--namespace=${ns.namespace}`,
          '--executor-image-pull-policy=Always',
        ]),
      },
    ],
  });
});
