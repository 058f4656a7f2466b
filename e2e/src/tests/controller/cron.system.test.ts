import { beforeAll, describe, expect, inject, test, type TestContext } from 'vitest';
import { uniqueName } from '../../harness/belay.fixture.ts';
import { launchController } from '../../harness/controller.ts';
import { installed } from '../../harness/programs.ts';
import { instanceLabel } from '../../harness/stage.ts';
import { startRelay } from '../../harness/relay.fixture.ts';
import { create, inTurn, pause } from './specs.fixture.ts';
import { argo, connect, tenantOf, until, type Cluster, type Tenant } from './tenant.fixture.ts';

let cluster: Cluster;

beforeAll(async () => {
  await installed('argo');
  cluster = await connect(inject('kubeconfig'), uniqueName('cron'));
  await cluster.client.discovery.resolveKind('argoproj.io/v1alpha1', 'CronWorkflow');
  return () => cluster.client.close();
});

/** Each run leaves a ConfigMap of its own, so one that ran twice under one name would show. */
const traced = (more = {}) => inTurn({ trace: create('{{workflow.name}}-') }, more);
const tracesIn = async (tenant: Tenant) =>
  (await tenant.names('ConfigMap')).map((name) => Number(name.split('-')[1]));

const schedule = (tenant: Tenant, spec: object, instanceId = cluster.instanceId) =>
  tenant.make(
    'CronWorkflow',
    'job',
    { spec: { schedules: ['@every 2s'], ...spec } },
    { labels: { [instanceLabel]: instanceId } },
  );
const statusWhen = (tenant: Tenant, holds: (status: ReturnType<typeof Object>) => unknown) =>
  until(async () => {
    const { status } = await tenant.find('CronWorkflow', 'job');
    return status && holds(status) && status;
  });

/** Resolves once the controller has seen the suspension, and every run has been counted. */
async function quiet(tenant: Tenant) {
  await until(
    async () => !(await tenant.find('CronWorkflow', 'job')).metadata.annotations?.['belay/cron-cursor'],
  );
  return statusWhen(tenant, ({ active }) => active.length === 0);
}

/** A namespace with controllers of its own. */
async function apart({ onTestFinished }: TestContext) {
  const instanceId = uniqueName('apart');
  const tenant = await tenantOf({ ...cluster, instanceId });
  const serve = async (kubeconfig: string, flag: string) => {
    const controller = await launchController(kubeconfig, [
      `--instance-id=${instanceId}`,
      `--namespace=${tenant.namespace}`,
      flag,
    ]);
    onTestFinished(() => void controller.stop());
    return controller;
  };
  return { instanceId, tenant, serve };
}

test('without its CRD, Workflows run and the controller is ready; with it, cron starts', async (context) => {
  const { instanceId, tenant, serve } = await apart(context);
  await cluster.kubectl('delete crd cronworkflows.argoproj.io');
  const { client } = cluster;
  await until(
    async () =>
      !JSON.stringify(await client.request({ path: '/apis/argoproj.io/v1alpha1' })).includes('cron'),
  );
  const controller = await serve(cluster.kubeconfig, '--no-leader-election');
  await controller.says(/CronWorkflows will not run/);
  expect((await tenant.run('plain', traced())).status.phase).toBe('Succeeded');
  expect((await controller.ask('/readyz')).status).toBe(200);
  (await connect(cluster.kubeconfig, undefined)).client.close();
  await schedule(tenant, { suspend: true, workflowSpec: traced() }, instanceId);
  await statusWhen(tenant, ({ phase }) => phase === 'Active');
  await controller.retire();
});

describe.concurrent('a CronWorkflow', () => {
  beforeAll(async () => {
    const shared = await launchController(cluster.kubeconfig, [
      `--instance-id=${cluster.instanceId}`,
      '--no-leader-election',
    ]);
    await shared.says(/leading/);
    return () => shared.retire();
  });

  test('runs each time once, through a crash and a change of leader, though a TTL deletes the runs', async (context) => {
    const { instanceId, tenant, serve } = await apart(context);
    const elected = () => serve(cluster.kubeconfig, `--leader-election-namespace=${tenant.namespace}`);
    const twoMore = async () => {
      const before = (await tracesIn(tenant)).length;
      await until(async () => (await tracesIn(tenant)).length >= before + 2);
    };
    const first = await serve(cluster.kubeconfig, '--no-leader-election');
    const workflowSpec = traced({ ttlStrategy: { secondsAfterCompletion: 0 } });
    await schedule(tenant, { startingDeadlineSeconds: 600, workflowSpec }, instanceId);
    await twoMore();
    await first.stop();
    const second = await elected();
    await second.says(/leading/);
    const third = await elected();
    await Promise.all([third.says(/standing by/), twoMore()]);
    await second.retire();
    await twoMore();
    await tenant.patch('CronWorkflow', 'job', { spec: { suspend: true } });
    const status = await quiet(tenant);
    await until(async () => (await tenant.names('Workflow')).length === 0);
    await third.retire();

    const times = await tracesIn(tenant);
    expect(times).toEqual([...new Set(times)]);
    expect(new Set(times.map((time) => time % 2)).size).toBe(1);
    expect(status).toMatchObject({ succeeded: times.length, failed: 0 });
    expect(Date.parse(status.lastScheduledTime)).toBe(Math.max(...times) * 1000);
  });

  test("is made, read, suspended, resumed and deleted with Argo's CLI, and keeps its history", async () => {
    const tenant = await tenantOf(cluster);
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
    await tenant.cli('cron create -', JSON.stringify(manifest));
    await statusWhen(tenant, ({ succeeded }) => succeeded >= 2);
    await tenant.cli('cron suspend job');
    const { lastScheduledTime, succeeded } = await quiet(tenant);
    await until(async () => (await tenant.names('Workflow')).length === 1);
    const [{ metadata }] = await tenant.list('Workflow');
    expect(metadata).toMatchObject({
      name: `job-${Date.parse(lastScheduledTime) / 1000}`,
      labels: { [`${argo}/cron-workflow`]: 'job', [`${argo}/phase`]: 'Succeeded' },
      annotations: { [`${argo}/scheduled-time`]: lastScheduledTime },
      ownerReferences: [{ kind: 'CronWorkflow', name: 'job', controller: true }],
    });
    expect(await tenant.cli('cron list')).toMatch(/job .*@every 2s +Asia\/Tokyo +true/);
    expect(await tenant.cli('cron get job')).toContain('LastScheduledTime:');
    await tenant.cli('cron resume job');
    await statusWhen(tenant, (status) => status.succeeded > succeeded);
    await tenant.cli('cron delete job');
    expect(await tenant.names('CronWorkflow')).toEqual([]);
  });

  test('keeps a run from starting while it is held, and from expiring while it is uncounted', async () => {
    const tenant = await tenantOf(cluster);
    const fleeting = traced({ ttlStrategy: { secondsAfterCompletion: 0 } });
    await tenant.submit('held', fleeting, { labels: { 'belay/cron-run': 'held' } });
    await tenant.run('uncounted', fleeting, { labels: { 'belay/cron-run': 'uncounted' } });
    await tenant.submit('later', fleeting);
    await until(async () => !(await tenant.find('Workflow', 'later')));
    const phases = (await tenant.list('Workflow')).map(({ status }) => status?.phase);
    expect(phases).toEqual([undefined, 'Succeeded']);
  });

  test('skips under Forbid, terminates under Replace, and lets go of its runs when it moves to another instance', async () => {
    const tenant = await tenantOf(cluster);
    await schedule(tenant, {
      schedules: null,
      schedule: '@every 2s',
      concurrencyPolicy: 'Forbid',
      workflowSpec: inTurn({ pause }),
    });
    const { active, lastScheduledTime } = await statusWhen(tenant, (status) => status.active.length > 0);
    await until(
      async () =>
        (await tenant.find('CronWorkflow', 'job')).metadata.annotations['belay/cron-cursor'].split(' ')[0] >
        lastScheduledTime,
    );
    expect(await tenant.names('Workflow')).toEqual([active[0].name]);
    await tenant.patch('CronWorkflow', 'job', {
      spec: { concurrencyPolicy: 'Replace', failedJobsHistoryLimit: 99 },
    });
    expect((await tenant.ended(active[0].name)).status.message).toContain('Terminate');
    await statusWhen(tenant, ({ failed }) => failed > 0);
    await tenant.patch('CronWorkflow', 'job', { metadata: { labels: { [instanceLabel]: 'nobody' } } });
    await until(async () => (await tenant.list('Workflow', 'belay/cron-run')).length === 0);
  });

  test("says what is wrong with it, runs once that is mended, and is left alone if it is another instance's", async () => {
    const [tenant, other] = [await tenantOf(cluster), await tenantOf(cluster)];
    const complaint = async (wanted: string) =>
      (await statusWhen(tenant, ({ conditions }) => conditions[0]?.type === wanted)).conditions[0].message;
    await schedule(other, { workflowSpec: traced() }, 'nobody');
    await schedule(tenant, {
      timezone: 'Mars/Gale',
      workflowMetadata: { labels: { a: 'not valid' } },
      workflowSpec: traced(),
    });
    expect(await complaint('SpecError')).toContain("spec.timezone: 'Mars/Gale' is not a time zone");
    await tenant.patch('CronWorkflow', 'job', { spec: { timezone: null } });
    expect(await complaint('SubmissionError')).toMatch(/cannot submit job-\d+: .*metadata.labels/);
    await tenant.patch('CronWorkflow', 'job', { spec: { workflowMetadata: null } });
    expect((await statusWhen(tenant, ({ succeeded }) => succeeded > 0)).conditions).toEqual([]);
    await tenant.remove('CronWorkflow', 'job');
    expect(await other.find('CronWorkflow', 'job')).not.toHaveProperty('status');
  });
});

test('cron waits for the rights that it needs, while Workflows run and the controller is ready', async (context) => {
  const { instanceId, tenant, serve } = await apart(context);
  await tenant.make('ServiceAccount', 'controller');
  await tenant.grant('controller', ['*'], ['workflows']);
  const controller = await serve(await tenant.kubeconfigOf('controller'), '--no-leader-election');
  const workflowSpec = inTurn({ pause: { suspend: { duration: '0' } } });
  await schedule(tenant, { workflowSpec }, instanceId);
  await controller.says(/CronWorkflows will not run/);
  expect((await tenant.run('plain', workflowSpec)).status.phase).toBe('Succeeded');
  expect((await controller.ask('/readyz')).status).toBe(200);
  await tenant.grant('controller', ['get', 'list', 'watch', 'patch'], ['cronworkflows']);
  await statusWhen(tenant, ({ succeeded }) => succeeded > 0);
  await controller.retire();
});

test('a run that a controller made just before it died is started by the next, once', async (context) => {
  const { instanceId, tenant, serve } = await apart(context);
  const relayed = await startRelay(cluster.kubeconfig, {
    beforeReply: async ({ method, url }) =>
      method === 'POST' && url?.includes('/workflows') ? first.stop().then(() => 'drop') : undefined,
  });
  const first = await serve(relayed, '--no-leader-election');
  await schedule(
    tenant,
    { workflowSpec: traced({ ttlStrategy: { secondsAfterCompletion: 0 } }) },
    instanceId,
  );
  await first.ended;
  const [name = ''] = await tenant.names('Workflow');
  await tenant.patch('CronWorkflow', 'job', { spec: { suspend: true } });
  const second = await serve(cluster.kubeconfig, '--no-leader-election');
  const { lastScheduledTime } = await statusWhen(tenant, ({ succeeded }) => succeeded === 1);
  expect(name).toBe(`job-${Date.parse(lastScheduledTime) / 1000}`);
  expect(await tracesIn(tenant)).toEqual([Date.parse(lastScheduledTime) / 1000]);
  await second.retire();
});
