import { beforeAll, expect, inject, test } from 'vitest';
import { until } from '../../harness/assertions.fixture.ts';
import { uniqueName } from '../../harness/belay.fixture.ts';
import { startCommand } from '../../harness/command.ts';
import { isolatedNamespace } from '../../harness/controller.fixture.ts';
import { startController } from '../../harness/controller.ts';
import { loopOf } from '../../harness/greedy-specs.ts';
import { connectToCluster, nodeOf, type TestCluster } from '../../harness/namespace.fixture.ts';
import { create, gate, pause, pod, sequence } from '../../harness/specs.fixture.ts';

let cluster: TestCluster;

beforeAll(async () => {
  cluster = await connectToCluster(inject('kubeconfig'), uniqueName('unused'));
  return () => cluster.client.close();
});

const withSmallHeap: typeof startCommand = ([node, ...args], launch) =>
  startCommand([node, '--max-old-space-size=100', ...args], launch);

test('a workflow that crashes the controller twice is ended, and the others go on', async (context) => {
  const { ns, instanceId } = await isolatedNamespace(context, cluster);
  const flags = [`--instance-id=${instanceId}`, '-n', ns.namespace, '--no-leader-election'];
  const serve = async () => {
    const controller = await startController(cluster.kubeconfig, flags, withSmallHeap);
    context.onTestFinished(() => controller[Symbol.asyncDispose]());
    return controller;
  };
  const first = await serve();
  await ns.make('ConfigMap', 'gate');
  await ns.submit('bystander', sequence({ wait: gate('gate'), after: create('after') }));
  await ns.reaches('bystander', 'wait');
  await ns.submit('greedy', loopOf(24_000, pause));
  expect((await first.ended).stderr).toContain('out of memory');
  expect((await (await serve()).ended).stderr).toContain('out of memory');

  const last = await serve();
  expect((await ns.ended('greedy')).status).toMatchObject({
    phase: 'Error',
    message: expect.stringContaining('the controller crashed twice'),
  });
  await ns.setGate('gate', 'open');
  expect((await ns.ended('bystander')).status.phase).toBe('Succeeded');
  await last.shutDown();
});

test.for([
  ['Background', true, true],
  ['Orphan', true, true],
  ['Orphan', false, true],
  ['Orphan', false, false],
] as const)(
  'after a deletion (%s), a pod keeps its mutex until it has stopped; with a new leader: %s; if it names the mutex: %s',
  async ([propagationPolicy, changesLeader, namesLocks], context) => {
    const { ns, serve } = await isolatedNamespace(context, cluster);
    const synchronization = { mutexes: [{ name: 'one' }] };
    const leader = await serve();
    await ns.submit(
      'holder',
      sequence({ work: { ...pod, podSpecPatch: 'nodeName: node' } }, { synchronization }),
    );
    const { name } = (await ns.podOf('holder', 'work')).metadata;
    await ns.report(name);
    if (!namesLocks) await ns.patch('Pod', name, { metadata: { annotations: { 'belay/locks': null } } });
    await ns.submit('waiter', sequence({ next: create('next') }, { synchronization }));
    await ns.when('waiter', ({ status }) => status.message?.includes('Waiting for'));
    if (changesLeader) await leader.stop();
    await ns.remove('Workflow', 'holder', { propagationPolicy });
    await until(async () => (await ns.find('Workflow', 'holder')) === undefined);

    if (changesLeader) await serve();
    // A mutex that nobody holds shows that the new leader has begun to grant locks.
    await ns.run(
      'probe',
      sequence({ any: create('any') }, { synchronization: { mutexes: [{ name: 'other' }] } }),
    );
    expect((await ns.find('Workflow', 'waiter')).status.phase).toBe('Pending');
    await ns.report(name, 137);
    expect((await ns.ended('waiter')).status.phase).toBe('Succeeded');
  },
);

test('pods that wait for quota start as it has room, and do not hold up a sibling', async (context) => {
  const { ns, serve } = await isolatedNamespace(context, cluster);
  await ns.make('ResourceQuota', 'few', { spec: { hard: { pods: '0' } } });
  await until(async () => (await ns.find('ResourceQuota', 'few')).status?.used);
  await serve();
  const steps = [
    { name: 'work', inline: pod, withSequence: { count: '50' } },
    { name: 'sibling', inline: create('sibling') },
  ];
  await ns.submit('wide', { entrypoint: 'main', templates: [{ name: 'main', steps: [steps] }] });
  await ns.when(
    'wide',
    (workflow) =>
      nodeOf(workflow, 'sibling')?.phase === 'Succeeded' &&
      nodeOf(workflow, 'work(49:49)')?.message?.startsWith('waiting for quota'),
  );
  expect(await ns.list('Pod')).toEqual([]);
  await ns.patch('ResourceQuota', 'few', { spec: { hard: { pods: '50' } } });
  await until(async () => (await ns.list('Pod')).length === 50);
});

test.for(['its node', 'an Event'])(
  'a pod that is gone is not made again if %s says that it was scheduled',
  async (witness, context) => {
    const { ns, serve } = await isolatedNamespace(context, cluster);
    const first = await serve();
    await ns.submit(
      'wf',
      sequence({ work: { ...pod, podSpecPatch: witness === 'its node' ? 'nodeName: node' : undefined } }),
    );
    const { name } = (await ns.podOf('wf', 'work')).metadata;
    if (witness === 'its node') await ns.when('wf', (workflow) => nodeOf(workflow, 'work').hostNodeName);
    else
      await ns.make('Event', `${name}.1a`, {
        reason: 'Scheduled',
        involvedObject: { namespace: ns.namespace, name },
      });
    await first.stop();
    await ns.remove('Pod', name, { gracePeriodSeconds: 0 });

    await serve();
    expect(nodeOf(await ns.ended('wf'), 'work')).toMatchObject({ phase: 'Error', message: 'pod deleted' });
    expect(await ns.list('Pod')).toEqual([]);
  },
);

test('a workflow that is forced to end loses its claims and its disruption budget', async (context) => {
  const { ns, serve } = await isolatedNamespace(context, cluster);
  await serve();
  const claim = { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Mi' } } };
  const owned = {
    volumeClaimTemplates: [{ metadata: { name: 'data' }, spec: claim }],
    volumeClaimGC: { strategy: 'OnWorkflowCompletion' },
    podDisruptionBudget: { minAvailable: 1 },
  };
  await ns.submit('wf', sequence({ wait: pause }, owned));
  await ns.reaches('wf', 'wait');
  const left = async () => (await ns.kubectl('get pvc,pdb -o name')).split('\n').filter(Boolean);
  expect(await left()).toHaveLength(2);
  await ns.patch('Workflow', 'wf', { spec: { entrypoint: 'missing' } });
  expect((await ns.ended('wf')).status.phase).toBe('Failed');
  await until(async () => (await left()).length === 0);
});
