import { readStatus } from '@belay/workflow';
import { beforeAll, expect, inject, onTestFinished, test } from 'vitest';
import { belay, fileWith } from '../../harness/belay.fixture.ts';
import { connect, nodeOf, tenantOf, until, type Cluster, type Tenant } from '../controller/tenant.fixture.ts';
import { launchController } from '../../harness/controller.ts';
import { expectExit } from '../helm/site.fixture.ts';
import { readSample, restore, samplePath } from './samples.fixture.ts';

let cluster: Cluster;

beforeAll(async () => {
  cluster = await connect(inject('kubeconfig'), 'released');
  await cluster.client.discovery.resolveKind('argoproj.io/v1alpha1', 'CronWorkflow');
  return () => cluster.client.close();
});

/** Each sample was waiting for this gate, which has opened since. */
async function withOpenGate() {
  const tenant = await tenantOf(cluster);
  await tenant.make('ConfigMap', 'gate', { data: { state: 'open' } });
  return tenant;
}

/** Today's controller starts on the sample's objects. */
async function upgraded(sample: string) {
  const tenant = await withOpenGate();
  const { items } = readSample(sample, tenant.namespace);
  const restored = await restore(cluster.client, items);
  const flags = ['--no-leader-election', '--instance-id=released', `--namespace=${tenant.namespace}`];
  const controller = await launchController(cluster.kubeconfig, flags);
  onTestFinished(() => void controller.stop());
  return { tenant, controller, stored: restored[0] };
}

/** The first step is not repeated, and the last gets its stored output. */
async function expectCarriedOn(tenant: Tenant, before: object, after: object) {
  expect(after).toMatchObject({ status: { phase: 'Succeeded', startedAt: Object(before).status.startedAt } });
  const first = nodeOf(before, 'first');
  expect(nodeOf(after, 'first')).toEqual(first);
  expect(await tenant.names('ConfigMap')).toEqual(['gate', 'last']);
  expect((await tenant.find('ConfigMap', 'last')).data).toEqual({ after: first.outputs.parameters[0].value });
}

const stoppedAfter = (tenant: Tenant) =>
  until(async () => {
    const { status } = await tenant.find('CronWorkflow', 'job');
    return status.phase === 'Stopped' && status;
  });

test.each(['workflow-running.json', 'workflow-finished.json'])('the status in %s is read whole', (sample) => {
  const [{ status }] = readSample(sample).items;
  // These two are worked out from the nodes, and never read.
  expect(readStatus(status).status).toEqual({ ...status, conditions: undefined, progress: undefined });
});

test('the controller carries on a running Workflow', async () => {
  const { tenant, controller, stored } = await upgraded('workflow-running.json');
  await expectCarriedOn(tenant, stored, await tenant.ended('sample'));
  await controller.retire();
});

test('the controller leaves a finished Workflow as it is', async () => {
  const { tenant, controller, stored } = await upgraded('workflow-finished.json');
  // Once a later one has run, the controller has seen this one. It could not make `last` if this one had run again.
  expect((await tenant.run('later', stored.spec)).status.phase).toBe('Succeeded');
  expect(await tenant.find('Workflow', 'sample')).toEqual(stored);
  await controller.retire();
});

test("the controller finishes a CronWorkflow's active run, and counts it after the earlier one", async () => {
  const { tenant, controller, stored } = await upgraded('cron-running.json');
  const { lastScheduledTime } = stored.status;
  expect(await stoppedAfter(tenant)).toMatchObject({
    succeeded: 2,
    failed: 0,
    active: [],
    lastScheduledTime,
  });
  await controller.retire();
});

test('a stopped CronWorkflow that is started again goes on from its counts', async () => {
  const { tenant, controller, stored } = await upgraded('cron-finished.json');
  expect(stored.status).toMatchObject({ phase: 'Stopped', succeeded: 2 });
  await tenant.patch('CronWorkflow', 'job', {
    spec: { successfulJobsHistoryLimit: 5, stopStrategy: { expression: 'cronworkflow.succeeded >= 3' } },
    status: { phase: 'Active' },
  });
  expect(await stoppedAfter(tenant)).toMatchObject({ succeeded: 3, failed: 0 });
  expect(await tenant.names('Workflow')).toHaveLength(1);
  await controller.retire();
});

test('belay run resumes from a state file in format 1', async () => {
  const tenant = await withOpenGate();
  const server = await cluster.kubectl(['config', 'view', '-o', 'jsonpath={.clusters[0].cluster.server}']);
  const state = { ...readSample('run-state.json', tenant.namespace), server };
  const args = ['run', samplePath('workflow.yaml'), '-n', tenant.namespace, '-o', 'json'];
  const run = belay([...args, '--state', fileWith(JSON.stringify(state), 'state')], cluster);
  await expectCarriedOn(tenant, state, (await expectExit(0, run)).json());
});
