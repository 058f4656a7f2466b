import { startSandbox } from '@belay/sandbox';
import { beforeAll, describe, expect, inject, test } from 'vitest';
import { proxyForTest } from '../../harness/api-proxy.fixture.ts';
import { until } from '../../harness/assertions.fixture.ts';
import { uniqueName } from '../../harness/belay.fixture.ts';
import { isolatedNamespace } from '../../harness/controller.fixture.ts';
import { startController } from '../../harness/controller.ts';
import {
  argo,
  connectToCluster,
  createNamespace,
  type TestCluster,
  type TestNamespace,
} from '../../harness/namespace.fixture.ts';
import { installed } from '../../harness/programs.ts';
import { create, pause, sequence } from '../../harness/specs.fixture.ts';
import { installCrds, instanceLabel } from '../../harness/workflow-cluster.ts';

let cluster: TestCluster;

beforeAll(async () => {
  await installed('argo');
  cluster = await connectToCluster(inject('kubeconfig'), uniqueName('cron'));
  await cluster.client.discovery.resolveKind('argoproj.io/v1alpha1', 'CronWorkflow');
  return () => cluster.client.close();
});

/** Each run leaves a ConfigMap of its own, so one that ran twice under one name would show. */
const traced = (more = {}) => sequence({ trace: create('{{workflow.name}}-') }, more);
const tracesIn = async (ns: TestNamespace) =>
  (await ns.names('ConfigMap')).map((name) => Number(name.split('-')[1]));

const schedule = (ns: TestNamespace, spec: object, instanceId = cluster.instanceId) =>
  ns.make(
    'CronWorkflow',
    'job',
    { spec: { schedules: ['@every 2s'], ...spec } },
    { labels: { [instanceLabel]: instanceId } },
  );
const statusWhen = (ns: TestNamespace, holds: (status: ReturnType<typeof Object>) => unknown) =>
  until(async () => {
    const { status } = await ns.find('CronWorkflow', 'job');
    return status && holds(status) && status;
  });

/** Resolves once the controller has seen the suspension, and every run has been counted. */
async function untilIdle(ns: TestNamespace) {
  await until(
    async () => !(await ns.find('CronWorkflow', 'job')).metadata.annotations?.['belay/cron-cursor'],
  );
  return statusWhen(ns, ({ active }) => active.length === 0);
}

test('without its CRD, Workflows run and the controller is ready; with it, cron starts', async (context) => {
  // Deleting the CRD on the shared control plane would take it, and their CronWorkflows, from other tests.
  const sandbox = await startSandbox();
  context.onTestFinished(() => sandbox.stop());
  const own = await connectToCluster(sandbox.kubeconfig, undefined);
  const { client, kubectl } = own;
  context.onTestFinished(() => client.close());
  const { instanceId, ns, serve } = await isolatedNamespace(context, own);
  await kubectl('delete crd cronworkflows.argoproj.io');
  await until(
    async () =>
      !JSON.stringify(await client.request({ path: '/apis/argoproj.io/v1alpha1' })).includes('cron'),
  );
  const controller = await serve();
  await controller.waitForLog(/CronWorkflows will not run/);
  expect((await ns.run('plain', traced())).status.phase).toBe('Succeeded');
  expect((await controller.get('/readyz')).status).toBe(200);
  await installCrds(kubectl);
  await schedule(ns, { suspend: true, workflowSpec: traced() }, instanceId);
  await statusWhen(ns, ({ phase }) => phase === 'Active');
  await controller.shutDown();
});

describe.concurrent('a CronWorkflow', () => {
  beforeAll(async () => {
    const shared = await startController(cluster.kubeconfig, [
      `--instance-id=${cluster.instanceId}`,
      '--no-leader-election',
    ]);
    await shared.waitForLog(/leading/);
    return () => shared.shutDown();
  });

  test('runs each time once, through a crash and a change of leader, though a TTL deletes the runs', async (context) => {
    const { instanceId, ns, serve } = await isolatedNamespace(context, cluster);
    const elected = () => serve({ leaderElection: true });
    const twoMore = async () => {
      const before = (await tracesIn(ns)).length;
      await until(async () => (await tracesIn(ns)).length >= before + 2);
    };
    const first = await serve();
    const workflowSpec = traced({ ttlStrategy: { secondsAfterCompletion: 0 } });
    await schedule(ns, { startingDeadlineSeconds: 600, workflowSpec }, instanceId);
    await twoMore();
    await first.stop();
    const second = await elected();
    await second.waitForLog(/leading/);
    const third = await elected();
    await Promise.all([third.waitForLog(/standing by/), twoMore()]);
    await second.shutDown();
    await twoMore();
    await ns.patch('CronWorkflow', 'job', { spec: { suspend: true } });
    const status = await untilIdle(ns);
    await until(async () => (await ns.names('Workflow')).length === 0);
    await third.shutDown();

    const times = await tracesIn(ns);
    expect(times).toEqual([...new Set(times)]);
    expect(new Set(times.map((time) => time % 2)).size).toBe(1);
    expect(status).toMatchObject({ succeeded: times.length, failed: 0 });
    expect(Date.parse(status.lastScheduledTime)).toBe(Math.max(...times) * 1000);
  });

  test("is made, read, suspended, resumed and deleted with Argo's CLI, and keeps its history", async () => {
    const ns = await createNamespace(cluster);
    const spec = {
      schedules: ['@every 2s'],
      timezone: 'Asia/Tokyo',
      successfulJobsHistoryLimit: 1,
      workflowSpec: traced(),
    };
    const manifest = {
      apiVersion: 'argoproj.io/v1alpha1',
      kind: 'CronWorkflow',
      metadata: { name: 'job' },
      spec,
    };
    await ns.cli('cron create -', JSON.stringify(manifest));
    await statusWhen(ns, ({ succeeded }) => succeeded >= 2);
    await ns.cli('cron suspend job');
    const { lastScheduledTime, succeeded } = await untilIdle(ns);
    await until(async () => (await ns.names('Workflow')).length === 1);
    const [{ metadata }] = await ns.list('Workflow');
    expect(metadata).toMatchObject({
      name: `job-${Date.parse(lastScheduledTime) / 1000}`,
      labels: { [`${argo}/cron-workflow`]: 'job', [`${argo}/phase`]: 'Succeeded' },
      annotations: { [`${argo}/scheduled-time`]: lastScheduledTime },
      ownerReferences: [{ kind: 'CronWorkflow', name: 'job', controller: true }],
    });
    expect(await ns.cli('cron list')).toMatch(/job .*@every 2s +Asia\/Tokyo +true/);
    expect(await ns.cli('cron get job')).toContain('LastScheduledTime:');
    await ns.cli('cron resume job');
    await statusWhen(ns, (status) => status.succeeded > succeeded);
    await ns.cli('cron delete job');
    expect(await ns.names('CronWorkflow')).toEqual([]);
  });

  test('keeps a run from starting while it is held, and from expiring while it is uncounted', async () => {
    const ns = await createNamespace(cluster);
    const fleeting = traced({ ttlStrategy: { secondsAfterCompletion: 0 } });
    await ns.submit('held', fleeting, { labels: { 'belay/cron-run': 'held' } });
    await ns.run('uncounted', fleeting, { labels: { 'belay/cron-run': 'uncounted' } });
    await ns.submit('later', fleeting);
    await until(async () => !(await ns.find('Workflow', 'later')));
    const phases = (await ns.list('Workflow')).map(({ status }) => status?.phase);
    expect(phases).toEqual([undefined, 'Succeeded']);
  });

  test('skips under Forbid, terminates under Replace, and lets go of its runs when it moves to another instance', async () => {
    const ns = await createNamespace(cluster);
    await schedule(ns, {
      schedules: null,
      schedule: '@every 2s',
      concurrencyPolicy: 'Forbid',
      workflowSpec: sequence({ pause }),
    });
    const { active, lastScheduledTime } = await statusWhen(ns, (status) => status.active.length > 0);
    await until(
      async () =>
        (await ns.find('CronWorkflow', 'job')).metadata.annotations['belay/cron-cursor'].split(' ')[0] >
        lastScheduledTime,
    );
    expect(await ns.names('Workflow')).toEqual([active[0].name]);
    await ns.patch('CronWorkflow', 'job', {
      spec: { concurrencyPolicy: 'Replace', failedJobsHistoryLimit: 99 },
    });
    expect((await ns.ended(active[0].name)).status.message).toContain('Terminate');
    await statusWhen(ns, ({ failed }) => failed > 0);
    await ns.patch('CronWorkflow', 'job', { metadata: { labels: { [instanceLabel]: 'nobody' } } });
    await until(async () => (await ns.list('Workflow', 'belay/cron-run')).length === 0);
  });

  test("says what is wrong with it, runs once that is fixed, and is left alone if it is another instance's", async () => {
    const [ns, other] = [await createNamespace(cluster), await createNamespace(cluster)];
    const conditionMessage = async (wanted: string) =>
      (await statusWhen(ns, ({ conditions }) => conditions[0]?.type === wanted)).conditions[0].message;
    await schedule(other, { workflowSpec: traced() }, 'nobody');
    await schedule(ns, {
      timezone: 'Mars/Gale',
      workflowMetadata: { labels: { a: 'not valid' } },
      workflowSpec: traced(),
    });
    expect(await conditionMessage('SpecError')).toContain("spec.timezone: 'Mars/Gale' is not a time zone");
    await ns.patch('CronWorkflow', 'job', { spec: { timezone: null } });
    expect(await conditionMessage('SubmissionError')).toMatch(/cannot submit job-\d+: .*metadata.labels/);
    await ns.patch('CronWorkflow', 'job', { spec: { workflowMetadata: null } });
    expect((await statusWhen(ns, ({ succeeded }) => succeeded > 0)).conditions).toEqual([]);
    await ns.remove('CronWorkflow', 'job');
    expect(await other.find('CronWorkflow', 'job')).not.toHaveProperty('status');
  });
});

test('cron waits for the rights that it needs, while Workflows run and the controller is ready', async (context) => {
  const { instanceId, ns, serve } = await isolatedNamespace(context, cluster);
  await ns.make('ServiceAccount', 'controller');
  await ns.grant('controller', ['*'], ['workflows']);
  const controller = await serve({ kubeconfig: await ns.kubeconfigOf('controller') });
  const workflowSpec = sequence({ pause: { suspend: { duration: '0' } } });
  await schedule(ns, { workflowSpec }, instanceId);
  await controller.waitForLog(/CronWorkflows will not run/);
  expect((await ns.run('plain', workflowSpec)).status.phase).toBe('Succeeded');
  expect((await controller.get('/readyz')).status).toBe(200);
  await ns.grant('controller', ['get', 'list', 'watch', 'patch'], ['cronworkflows']);
  await statusWhen(ns, ({ succeeded }) => succeeded > 0);
  await controller.shutDown();
});

test('a run that a controller made just before it died is started by the next, once', async (context) => {
  const { instanceId, ns, serve } = await isolatedNamespace(context, cluster);
  const { kubeconfig } = await proxyForTest(cluster.kubeconfig, {
    beforeReply: async ({ method, url }) =>
      method === 'POST' && url?.includes('/workflows') ? first.stop().then(() => 'drop') : undefined,
  });
  const first = await serve({ kubeconfig });
  await schedule(ns, { workflowSpec: traced({ ttlStrategy: { secondsAfterCompletion: 0 } }) }, instanceId);
  await first.ended;
  const [name = ''] = await ns.names('Workflow');
  await ns.patch('CronWorkflow', 'job', { spec: { suspend: true } });
  const second = await serve();
  const { lastScheduledTime } = await statusWhen(ns, ({ succeeded }) => succeeded === 1);
  expect(name).toBe(`job-${Date.parse(lastScheduledTime) / 1000}`);
  expect(await tracesIn(ns)).toEqual([Date.parse(lastScheduledTime) / 1000]);
  await second.shutDown();
});
