import { beforeAll, expect, inject, test } from 'vitest';
import { uniqueName } from '../../harness/belay.fixture.ts';
import { launchController, type Controller } from '../../harness/controller.ts';
import { instanceLabel } from '../../harness/stage.ts';
import { act, configMap, create, fanOut, gate, inTurn, pause, pod } from './specs.fixture.ts';
import { argo, connect, nodeOf, tenantOf, until, type Cluster } from './tenant.fixture.ts';

const instanceId = uniqueName('core');
let cluster: Cluster;
let controller: Controller;

beforeAll(async () => {
  cluster = await connect(inject('kubeconfig'), instanceId);
  controller = await launchController(cluster.kubeconfig, [
    `--instance-id=${instanceId}`,
    '--no-leader-election',
  ]);
  return async () => {
    cluster.client.close();
    await controller.retire();
  };
});

test.concurrent('runs resource steps and pods, and tells of it in labels, Events and metrics', async () => {
  const tenant = await tenantOf(cluster);
  await tenant.submit('good', inTurn({ make: create('made-'), work: pod }));
  await tenant.report((await tenant.podOf('good', 'work')).metadata.name, 0);
  expect(await tenant.ended('good')).toMatchObject({
    metadata: { labels: { [`${argo}/phase`]: 'Succeeded', [`${argo}/completed`]: 'true' } },
    status: { phase: 'Succeeded', progress: '2/2', conditions: [{ type: 'Completed', status: 'True' }] },
  });
  await tenant.run('bad', inTurn({ read: gate('absent') }));
  const events = await until(async () => {
    const found = (await tenant.list('Event')).filter(
      ({ involvedObject }) => involvedObject.kind === 'Workflow',
    );
    return found.length >= 5 && found;
  });
  expect(events.map(({ involvedObject, reason }) => `${involvedObject.name} ${reason}`).toSorted()).toEqual([
    'bad WorkflowFailed',
    'bad WorkflowNodeFailed',
    'bad WorkflowRunning',
    'good WorkflowRunning',
    'good WorkflowSucceeded',
  ]);
  expect(await controller.ask('/healthz')).toEqual({ status: 200, text: 'ok\n' });
  expect(await controller.metric('belay_workflow_duration_seconds_count{phase="Succeeded"}')).toBeGreaterThan(
    0,
  );
});

test.concurrent('only the controller with its instance id runs a workflow', async () => {
  const tenant = await tenantOf(cluster);
  const made = uniqueName('made');
  await tenant.make('ServiceAccount', 'maker');
  await tenant.kubectl(
    `create clusterrolebinding ${made} --clusterrole=cluster-admin --serviceaccount=${tenant.namespace}:maker`,
  );
  const namespace = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: made } };
  const spec = inTurn(
    { make: act('apply', namespace, { successCondition: 'status.phase == Active' }) },
    { serviceAccountName: 'maker', retryStrategy: { limit: 2 } },
  );
  await tenant.submit('theirs', spec, { labels: { [instanceLabel]: 'another' } });
  await tenant.submit('unlabelled', spec, { labels: { [instanceLabel]: undefined } });
  expect((await tenant.run('ours', spec)).status.phase).toBe('Succeeded');
  expect((await tenant.find('Namespace', made)).status.phase).toBe('Active');
  for (const name of ['theirs', 'unlabelled'])
    expect(await tenant.find('Workflow', name)).not.toHaveProperty('status');
});

test.concurrent("a step has its account's rights and no more, whatever another account is watching", async () => {
  const [tenant, other] = await Promise.all([tenantOf(cluster), tenantOf(cluster)]);
  await tenant.make('ConfigMap', 'door');
  for (const name of ['getter', 'nobody']) await tenant.make('ServiceAccount', name);
  await tenant.grant('getter', ['get'], ['configmaps']);
  const spec = (serviceAccountName: string) => inTurn({ wait: gate('door') }, { serviceAccountName });
  for (const name of ['default', 'getter']) {
    await tenant.submit(name, spec(name));
    await tenant.reaches(name, 'wait');
  }

  expect(nodeOf(await tenant.run('nobody', spec('nobody')), 'wait')).toMatchObject({
    phase: 'Failed',
    message: expect.stringMatching(/serviceaccount:tenant-\w+:nobody" cannot get .*Grant the right/s),
  });
  const foreign = { ...configMap('door'), metadata: { name: 'door', namespace: tenant.namespace } };
  expect(
    nodeOf(await other.run('namesake', inTurn({ read: act('get', foreign) })), 'read').message,
  ).toContain(`${other.namespace}:default" cannot get`);
  await tenant.setGate('door', 'open');
  for (const name of ['default', 'getter']) expect((await tenant.ended(name)).status.phase).toBe('Succeeded');
});

test.concurrent('a step whose account is missing says how to create it', async () => {
  const tenant = await tenantOf(cluster);
  const workflow = await tenant.run(
    'orphan',
    inTurn({ step: create('never') }, { serviceAccountName: 'absent' }),
  );
  expect(nodeOf(workflow, 'step')).toMatchObject({
    phase: 'Error',
    message: expect.stringContaining(`kubectl create serviceaccount absent -n ${tenant.namespace}`),
  });
});

test.concurrent('invalid and malformed workflows end Failed, and harm no other', async () => {
  const tenant = await tenantOf(cluster);
  const good = inTurn({ make: create('made-') });
  await tenant.make('ConfigMap', 'door');
  await tenant.submit('bystander', inTurn({ wait: gate('door') }));
  const nested = Array.from({ length: 2000 }).reduce((inner) => [inner], []);
  const cases: Record<string, [spec: unknown, status?: unknown]> = {
    empty: [{}],
    entrypoint: [{ ...good, entrypoint: 'absent' }],
    text: [{ entrypoint: 'main', templates: 'main' }],
    nulls: [{ entrypoint: 'main', templates: [null, 7, []] }],
    nested: [{ entrypoint: 'main', templates: nested }],
    lifetime: [
      { ...good, ttlStrategy: 'soon', podGC: { strategy: 'OnPodSuccess', deleteDelayDuration: 'x' } },
    ],
    shutdown: [{ ...good, shutdown: 'Now' }],
    condition: [inTurn({ make: act('create', configMap('x'), { successCondition: 'cel: (' }) })],
    nodes: [good, { nodes: { a: 'b' } }],
    phase: [good, { phase: 'Dancing' }],
    compressed: [good, { compressedNodes: 'bm90IGd6aXA=' }],
    ['long'.repeat(20)]: [good],
  };
  const outcomes = Object.entries(cases).map(async ([name, [spec, status]]) => {
    await tenant.submit(name, spec, {}, { status });
    const ended = await tenant.when(name, ({ metadata }) => metadata.labels[`${argo}/completed`] === 'true');
    return [name, `${ended.status.phase}: ${ended.status.message}`];
  });
  expect(await Promise.all(outcomes)).toEqual(
    Object.keys(cases).map((name) => [name, expect.stringMatching(/^Failed: invalid spec: \S/)]),
  );
  await tenant.setGate('door', 'open');
  expect((await tenant.ended('bystander')).status.phase).toBe('Succeeded');
  expect(await tenant.names('ConfigMap')).toEqual(['door']);
});

test.concurrent('other writers lose nothing, and no step is repeated for them', async () => {
  const tenant = await tenantOf(cluster);
  await tenant.submit('busy', { ...fanOut(30, create('made-')), parallelism: 2 });
  const marks: Record<string, string> = {};
  for (let round = 0; round < 20; round++) {
    const mark = { [`round-${round}`]: 'x' };
    Object.assign(marks, mark);
    const spec = round % 2 ? { activeDeadlineSeconds: 1000 + round } : {};
    await tenant.patch('Workflow', 'busy', { metadata: { labels: mark, annotations: mark }, spec });
  }
  expect(await tenant.ended('busy')).toMatchObject({
    metadata: { labels: marks, annotations: marks },
    spec: { activeDeadlineSeconds: 1019 },
    status: { phase: 'Succeeded', progress: '30/30' },
  });
  expect(await tenant.names('ConfigMap')).toHaveLength(30);
});

test.concurrent('a step costs at most three writes', async () => {
  const tenant = await tenantOf(cluster);
  const steps = Array.from({ length: 20 }, (_, index) => [`s${index}`, create('made-')]);
  const { metadata, status } = await tenant.run('chain', inTurn(Object.fromEntries(steps)));
  const made = [...(await tenant.names('ConfigMap')), ...(await tenant.names('Event'))];
  expect(status.progress).toBe('20/20');
  expect(metadata.generation + made.length).toBeLessThanOrEqual(60);
});

test.concurrent('puts back the marks that another writer takes off', async () => {
  const tenant = await tenantOf(cluster);
  await tenant.submit('bare', inTurn({ pause }));
  await tenant.reaches('bare', 'pause');
  await tenant.patch('Workflow', 'bare', { metadata: { annotations: null } });
  const { metadata } = await tenant.when('bare', (workflow) => workflow.metadata.annotations);
  expect(metadata.annotations['belay/attempt']).toBe('1');
});

test.concurrent('stopping a workflow of workflows deletes the child that it waits for', async () => {
  const tenant = await tenantOf(cluster);
  const child = (generateName: string, step: Record<string, unknown>) => ({
    annotations: { 'belay/on-stop': generateName === 'slow-' ? 'delete' : undefined },
    ...act(
      'create',
      {
        apiVersion: 'argoproj.io/v1alpha1',
        kind: 'Workflow',
        metadata: { generateName, labels: { [instanceLabel]: instanceId } },
        spec: inTurn({ step }),
      },
      { successCondition: 'status.phase == Succeeded' },
    ),
  });
  await tenant.submit(
    'parent',
    inTurn({ quick: child('quick-', create('made')), slow: child('slow-', pause) }),
  );
  await tenant.reaches('parent', 'slow');
  expect(await tenant.names('Workflow')).toHaveLength(3);
  await tenant.patch('Workflow', 'parent', { spec: { shutdown: 'Stop' } });
  expect((await tenant.ended('parent')).status.phase).toBe('Failed');
  expect(await tenant.names('Workflow')).toEqual(['parent', expect.stringMatching(/^quick-/)]);
});
