import { readStatus } from '@belay/workflow';
import { beforeAll, expect, inject, test } from 'vitest';
import { expectExit, until } from '../../harness/assertions.fixture.ts';
import { belay, fileWith } from '../../harness/belay.fixture.ts';
import { controllerForTest } from '../../harness/controller.fixture.ts';
import {
  connectToCluster,
  createNamespace,
  nodeOf,
  type TestCluster,
  type TestNamespace,
} from '../../harness/namespace.fixture.ts';
import { readSample, restore, samplePath } from './samples.fixture.ts';

let cluster: TestCluster;

beforeAll(async () => {
  cluster = await connectToCluster(inject('kubeconfig'), 'released');
  await cluster.client.discovery.resolveKind('argoproj.io/v1alpha1', 'CronWorkflow');
  return () => cluster.client.close();
});

/** Each sample was waiting for this gate, which has opened since. */
async function withOpenGate() {
  const ns = await createNamespace(cluster);
  await ns.make('ConfigMap', 'gate', { data: { state: 'open' } });
  return ns;
}

/** Restores the sample's objects, and starts the current controller on them. */
async function upgraded(sample: string) {
  const ns = await withOpenGate();
  const { items } = readSample(sample, ns.namespace);
  const restored = await restore(cluster.client, items);
  const flags = ['--no-leader-election', '--instance-id=released', `--namespace=${ns.namespace}`];
  const controller = await controllerForTest(cluster.kubeconfig, flags);
  return { ns, controller, stored: restored[0] };
}

/** The first step is not repeated, and the last gets its stored output. */
async function expectCarriedOn(ns: TestNamespace, before: object, after: object) {
  expect(after).toMatchObject({ status: { phase: 'Succeeded', startedAt: Object(before).status.startedAt } });
  const first = nodeOf(before, 'first');
  expect(nodeOf(after, 'first')).toEqual(first);
  expect(await ns.names('ConfigMap')).toEqual(['gate', 'last']);
  expect((await ns.find('ConfigMap', 'last')).data).toEqual({ after: first.outputs.parameters[0].value });
}

const stoppedAfter = (ns: TestNamespace) =>
  until(async () => {
    const { status } = await ns.find('CronWorkflow', 'job');
    return status.phase === 'Stopped' && status;
  });

test.each(['workflow-running.json', 'workflow-finished.json'])('the status in %s is read whole', (sample) => {
  const [{ status }] = readSample(sample).items;
  // These two are worked out from the nodes, and never read.
  expect(readStatus(status).status).toEqual({ ...status, conditions: undefined, progress: undefined });
});

test('the controller carries on a running Workflow', async () => {
  const { ns, controller, stored } = await upgraded('workflow-running.json');
  await expectCarriedOn(ns, stored, await ns.ended('sample'));
  await controller.shutDown();
});

test('the controller only labels a finished Workflow', async () => {
  const { ns, controller, stored } = await upgraded('workflow-finished.json');
  // Once a later one has run, the controller has seen this one. It could not make `last` if this one had run again.
  expect((await ns.run('later', stored.spec)).status.phase).toBe('Succeeded');
  const { spec, status } = await ns.when('sample', ({ metadata }) => metadata.labels['belay/clean-up-at']);
  expect({ spec, status }).toEqual({ spec: stored.spec, status: stored.status });
  await controller.shutDown();
});

test("the controller finishes a CronWorkflow's active run, and counts it after the earlier one", async () => {
  const { ns, controller, stored } = await upgraded('cron-running.json');
  const { lastScheduledTime } = stored.status;
  expect(await stoppedAfter(ns)).toMatchObject({
    succeeded: 2,
    failed: 0,
    active: [],
    lastScheduledTime,
  });
  await controller.shutDown();
});

test('a stopped CronWorkflow that is started again goes on from its counts', async () => {
  const { ns, controller, stored } = await upgraded('cron-finished.json');
  expect(stored.status).toMatchObject({ phase: 'Stopped', succeeded: 2 });
  await ns.patch('CronWorkflow', 'job', {
    spec: { successfulJobsHistoryLimit: 5, stopStrategy: { expression: 'cronworkflow.succeeded >= 3' } },
    status: { phase: 'Active' },
  });
  expect(await stoppedAfter(ns)).toMatchObject({ succeeded: 3, failed: 0 });
  expect(await ns.names('Workflow')).toHaveLength(1);
  await controller.shutDown();
});

test('belay run resumes from a state file in format 1', async () => {
  const ns = await withOpenGate();
  const server = await cluster.kubectl(['config', 'view', '-o', 'jsonpath={.clusters[0].cluster.server}']);
  const state = { ...readSample('run-state.json', ns.namespace), server };
  const args = ['run', samplePath('workflow.yaml'), '-n', ns.namespace, '-o', 'json'];
  const run = belay([...args, '--state', fileWith(JSON.stringify(state), 'state')], cluster);
  await expectCarriedOn(ns, state, (await expectExit(0, run)).json());
});
