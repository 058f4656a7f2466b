import { beforeAll, expect, inject, test } from 'vitest';
import { until } from '../../harness/assertions.fixture.ts';
import { uniqueName } from '../../harness/belay.fixture.ts';
import { startController, type Controller } from '../../harness/controller.ts';
import {
  argo,
  connectToCluster,
  createNamespace,
  nodeOf,
  type TestCluster,
} from '../../harness/namespace.fixture.ts';
import {
  configMap,
  create,
  fanOut,
  gate,
  pause,
  pod,
  resourceStep,
  sequence,
} from '../../harness/specs.fixture.ts';
import { instanceLabel } from '../../harness/workflow-cluster.ts';

const instanceId = uniqueName('core');
let cluster: TestCluster;
let controller: Controller;

beforeAll(async () => {
  cluster = await connectToCluster(inject('kubeconfig'), instanceId);
  controller = await startController(cluster.kubeconfig, [
    `--instance-id=${instanceId}`,
    '--no-leader-election',
  ]);
  return async () => {
    cluster.client.close();
    await controller.shutDown();
  };
});

test.concurrent('runs resource steps and pods, and reports them in labels, Events and metrics', async () => {
  const ns = await createNamespace(cluster);
  await ns.submit('good', sequence({ make: create('made-'), work: pod }));
  await ns.report((await ns.podOf('good', 'work')).metadata.name, 0);
  expect(await ns.ended('good')).toMatchObject({
    metadata: { labels: { [`${argo}/phase`]: 'Succeeded', [`${argo}/completed`]: 'true' } },
    status: { phase: 'Succeeded', progress: '2/2', conditions: [{ type: 'Completed', status: 'True' }] },
  });
  await ns.run('bad', sequence({ read: gate('absent') }));
  const events = await until(async () => {
    const found = (await ns.list('Event')).filter(({ involvedObject }) => involvedObject.kind === 'Workflow');
    return found.length >= 5 && found;
  });
  const reasonsOf = (workflow: string, node?: string) =>
    events
      .filter(
        ({ involvedObject, metadata }) =>
          involvedObject.name === workflow && metadata.annotations?.[`${argo}/node-name`] === node,
      )
      .map(({ reason }) => reason);
  expect(reasonsOf('good')).toEqual(['WorkflowRunning', 'WorkflowSucceeded']);
  expect(reasonsOf('good', 'good[0].make')).toEqual([]);
  expect(reasonsOf('bad')).toEqual(['WorkflowRunning', 'WorkflowFailed']);
  expect(reasonsOf('bad', 'bad[0].read')).toEqual(['WorkflowNodeFailed']);
  expect(await controller.get('/healthz')).toEqual({ status: 200, text: 'ok\n' });
  expect(await controller.metric('belay_workflow_duration_seconds_count{phase="Succeeded"}')).toBeGreaterThan(
    0,
  );
});

test.concurrent('a pod that is deleted before it is scheduled is made again', async () => {
  const ns = await createNamespace(cluster);
  await ns.submit('again', sequence({ work: pod }));
  const { name, uid } = (await ns.podOf('again', 'work')).metadata;
  await ns.remove('Pod', name);
  await until(async () => (await ns.podOf('again', 'work')).metadata.uid !== uid);
  await ns.report(name, 0);
  expect((await ns.ended('again')).status.phase).toBe('Succeeded');
});

test.concurrent('only a podSpecPatch that matters gives a resource step a pod', async () => {
  const ns = await createNamespace(cluster);
  const spec = (podSpecPatch: string) => sequence({ make: create('made-') }, { podSpecPatch });
  expect((await ns.run('placed', spec('terminationGracePeriodSeconds: 10'))).status.phase).toBe('Succeeded');
  expect(await ns.list('Pod')).toEqual([]);
  // This controller has no executor image.
  expect(nodeOf(await ns.run('other', spec('serviceAccountName: other')), 'make').message).toContain(
    'executor',
  );
});

test.concurrent('only the controller with its instance id runs a workflow', async () => {
  const ns = await createNamespace(cluster);
  const made = uniqueName('made');
  await ns.make('ServiceAccount', 'maker');
  await ns.kubectl(
    `create clusterrolebinding ${made} --clusterrole=cluster-admin --serviceaccount=${ns.namespace}:maker`,
  );
  const namespace = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: made } };
  const spec = sequence(
    { make: resourceStep('apply', namespace, { successCondition: 'status.phase == Active' }) },
    { serviceAccountName: 'maker', retryStrategy: { limit: 2 } },
  );
  await ns.submit('theirs', spec, { labels: { [instanceLabel]: 'another' } });
  await ns.submit('unlabelled', spec, { labels: { [instanceLabel]: undefined } });
  expect((await ns.run('ours', spec)).status.phase).toBe('Succeeded');
  expect((await ns.find('Namespace', made)).status.phase).toBe('Active');
  for (const name of ['theirs', 'unlabelled'])
    expect(await ns.find('Workflow', name)).not.toHaveProperty('status');
});

test.concurrent("a step has its account's rights and no more, whatever another account is watching", async () => {
  const [ns, other] = await Promise.all([createNamespace(cluster), createNamespace(cluster)]);
  await ns.make('ConfigMap', 'door');
  for (const name of ['getter', 'nobody']) await ns.make('ServiceAccount', name);
  await ns.grant('getter', ['get'], ['configmaps']);
  const spec = (serviceAccountName: string) => sequence({ wait: gate('door') }, { serviceAccountName });
  for (const name of ['default', 'getter']) {
    await ns.submit(name, spec(name));
    await ns.reaches(name, 'wait');
  }

  expect(nodeOf(await ns.run('nobody', spec('nobody')), 'wait')).toMatchObject({
    phase: 'Failed',
    message: expect.stringMatching(/serviceaccount:team-\w+:nobody" cannot get .*Grant the right/s),
  });
  const foreign = { ...configMap('door'), metadata: { name: 'door', namespace: ns.namespace } };
  expect(
    nodeOf(await other.run('namesake', sequence({ read: resourceStep('get', foreign) })), 'read').message,
  ).toContain(`${other.namespace}:default" cannot get`);
  await ns.setGate('door', 'open');
  for (const name of ['default', 'getter']) expect((await ns.ended(name)).status.phase).toBe('Succeeded');
});

test.concurrent('a step whose account is missing says how to create it', async () => {
  const ns = await createNamespace(cluster);
  const workflow = await ns.run(
    'orphan',
    sequence({ step: create('never') }, { serviceAccountName: 'absent' }),
  );
  expect(nodeOf(workflow, 'step')).toMatchObject({
    phase: 'Error',
    message: expect.stringContaining(`kubectl create serviceaccount absent -n ${ns.namespace}`),
  });
});

test.concurrent('invalid and malformed workflows end Failed, and harm no other', async () => {
  const ns = await createNamespace(cluster);
  const good = sequence({ make: create('made-') });
  await ns.make('ConfigMap', 'door');
  await ns.submit('bystander', sequence({ wait: gate('door') }));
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
    condition: [sequence({ make: resourceStep('create', configMap('x'), { successCondition: 'cel: (' }) })],
    nodes: [good, { nodes: { a: 'b' } }],
    phase: [good, { phase: 'Dancing' }],
    compressed: [good, { compressedNodes: 'bm90IGd6aXA=' }],
    ['long'.repeat(20)]: [good],
  };
  const outcomes = Object.entries(cases).map(async ([name, [spec, status]]) => {
    await ns.submit(name, spec, {}, { status });
    const ended = await ns.when(name, ({ metadata }) => metadata.labels[`${argo}/completed`] === 'true');
    return [name, `${ended.status.phase}: ${ended.status.message}`];
  });
  expect(await Promise.all(outcomes)).toEqual(
    Object.keys(cases).map((name) => [name, expect.stringMatching(/^Failed: invalid spec: \S/)]),
  );
  await ns.setGate('door', 'open');
  expect((await ns.ended('bystander')).status.phase).toBe('Succeeded');
  expect(await ns.names('ConfigMap')).toEqual(['door']);
});

test.concurrent('other writers lose nothing, and no step is repeated for them', async () => {
  const ns = await createNamespace(cluster);
  await ns.submit('busy', { ...fanOut(30, create('made-')), parallelism: 2 });
  const written: Record<string, string> = {};
  for (let round = 0; round < 20; round++) {
    const label = { [`round-${round}`]: 'x' };
    Object.assign(written, label);
    const spec = round % 2 ? { activeDeadlineSeconds: 1000 + round } : {};
    await ns.patch('Workflow', 'busy', { metadata: { labels: label, annotations: label }, spec });
  }
  expect(await ns.ended('busy')).toMatchObject({
    metadata: { labels: written, annotations: written },
    spec: { activeDeadlineSeconds: 1019 },
    status: { phase: 'Succeeded', progress: '30/30' },
  });
  expect(await ns.names('ConfigMap')).toHaveLength(30);
});

test.concurrent('a step costs at most three writes', async () => {
  const ns = await createNamespace(cluster);
  const steps = Array.from({ length: 20 }, (_, index) => [`s${index}`, create('made-')]);
  const { metadata, status } = await ns.run('chain', sequence(Object.fromEntries(steps)));
  const made = [...(await ns.names('ConfigMap')), ...(await ns.names('Event'))];
  expect(status.progress).toBe('20/20');
  expect(metadata.generation + made.length).toBeLessThanOrEqual(60);
});

test.concurrent('puts back the annotations that another writer removes', async () => {
  const ns = await createNamespace(cluster);
  await ns.submit('bare', sequence({ pause }));
  await ns.reaches('bare', 'pause');
  await ns.patch('Workflow', 'bare', { metadata: { annotations: null } });
  const { metadata } = await ns.when('bare', (workflow) => workflow.metadata.annotations);
  expect(metadata.annotations['belay/attempt']).toBe('1');
});

test.concurrent('stopping a workflow of workflows deletes the child that it waits for', async () => {
  const ns = await createNamespace(cluster);
  const child = (generateName: string, step: Record<string, unknown>) => ({
    annotations: { 'belay/on-stop': generateName === 'slow-' ? 'delete' : undefined },
    ...resourceStep(
      'create',
      {
        apiVersion: 'argoproj.io/v1alpha1',
        kind: 'Workflow',
        metadata: { generateName, labels: { [instanceLabel]: instanceId } },
        spec: sequence({ step }),
      },
      { successCondition: 'status.phase == Succeeded' },
    ),
  });
  await ns.submit(
    'parent',
    sequence({ quick: child('quick-', create('made')), slow: child('slow-', pause) }),
  );
  await ns.reaches('parent', 'slow');
  expect(await ns.names('Workflow')).toHaveLength(3);
  await ns.patch('Workflow', 'parent', { spec: { shutdown: 'Stop' } });
  expect((await ns.ended('parent')).status.phase).toBe('Failed');
  expect(await ns.names('Workflow')).toEqual(['parent', expect.stringMatching(/^quick-/)]);
});
