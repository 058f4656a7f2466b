import { randomBytes } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { sleep } from '@belay/core';
import { beforeAll, describe, expect, inject, test } from 'vitest';
import { proxyForTest } from '../../harness/api-proxy.fixture.ts';
import { until } from '../../harness/assertions.fixture.ts';
import { uniqueName } from '../../harness/belay.fixture.ts';
import { controllerForTest, isolatedNamespace } from '../../harness/controller.fixture.ts';
import { startController, type Controller } from '../../harness/controller.ts';
import {
  argo,
  connectToCluster,
  createNamespace,
  nodeOf,
  nodesOf,
  type TestCluster,
  type TestNamespace,
} from '../../harness/namespace.fixture.ts';
import { installed } from '../../harness/programs.ts';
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

const instanceId = uniqueName('shared');
let cluster: TestCluster;
let shared: Controller;

beforeAll(async () => {
  await installed('argo');
  cluster = await connectToCluster(inject('kubeconfig'), instanceId);
  shared = await startController(cluster.kubeconfig, [`--instance-id=${instanceId}`, '--no-leader-election']);
  return async () => {
    cluster.client.close();
    await shared.shutDown();
  };
});

const manifestOf = (name: string, spec: object, labels = {}) =>
  JSON.stringify({ apiVersion: 'argoproj.io/v1alpha1', kind: 'Workflow', metadata: { name, labels }, spec });
const phaseOf = async (ns: TestNamespace, name: string) => (await ns.ended(name)).status.phase;

describe.concurrent("Argo's CLI", () => {
  test('submit, wait, get, list, resubmit and delete', async () => {
    const ns = await createNamespace(cluster);
    await ns.cli('submit -', manifestOf('plain', sequence({ first: create('a-'), second: create('b-') })));
    expect(await ns.cli('wait plain')).toContain('plain Succeeded');
    expect(await ns.cli('get plain --no-color')).toMatch(/Progress: +2\/2.*✔ first.*✔ second/s);
    expect(await ns.cli('list')).toMatch(/plain +Succeeded/);
    const copy = (await ns.cli('resubmit plain -o name')).trim();
    expect(await phaseOf(ns, copy)).toBe('Succeeded');
    expect(await ns.names('ConfigMap')).toHaveLength(4);
    await ns.cli('delete plain');
    expect(await ns.names('Workflow')).toEqual([copy]);
  });

  test('suspend starts nothing new, and resume goes on, also past a suspend step', async () => {
    const ns = await createNamespace(cluster);
    await ns.make('ConfigMap', 'door');
    await ns.submit('held', sequence({ wait: gate('door'), make: create('a-'), pause, last: create('b-') }));
    await ns.reaches('held', 'wait');
    await ns.cli('suspend held');
    await ns.when('held', (workflow) => workflow.spec.suspend);
    await ns.setGate('door', 'open');
    const held = await ns.when('held', (workflow) => nodeOf(workflow, 'wait').phase === 'Succeeded');
    expect([held.status.phase, nodeOf(held, 'make')]).toEqual(['Running', undefined]);
    await ns.cli('resume held');
    await ns.reaches('held', 'pause');
    await ns.cli('resume held');
    expect((await ns.ended('held')).status).toMatchObject({ phase: 'Succeeded', progress: '4/4' });
    expect(await ns.names('ConfigMap')).toHaveLength(3);
  });

  test.for([
    ['stop', 'Stop', ['door', 'farewell']],
    ['terminate', 'Terminate', ['door']],
  ] as const)('%s, and then retry', async ([command, strategy, left]) => {
    const ns = await createNamespace(cluster);
    await ns.make('ConfigMap', 'door');
    const spec = sequence({ wait: gate('door') }, { onExit: 'farewell' });
    spec.templates.push({ name: 'farewell', ...resourceStep('apply', configMap('farewell')) });
    await ns.submit('long', spec);
    await ns.reaches('long', 'wait');
    await ns.cli(`${command} long`);
    expect((await ns.argo('wait long')).status).toBe(1);
    expect((await ns.ended('long')).status).toMatchObject({
      phase: 'Failed',
      message: `Stopped with strategy '${strategy}'`,
    });
    expect(await ns.names('ConfigMap')).toEqual(left);
    await ns.setGate('door', 'open');
    await ns.cli('retry long');
    expect(await phaseOf(ns, 'long')).toBe('Succeeded');
  });

  test('retry repeats only what failed, with a new pod', async () => {
    const ns = await createNamespace(cluster);
    await ns.submit('flaky', sequence({ make: create('a-'), work: pod, last: create('b-') }));
    const first = await ns.podOf('flaky', 'work');
    await ns.report(first.metadata.name, 1);
    expect(await phaseOf(ns, 'flaky')).toBe('Failed');
    await ns.cli('retry flaky');
    const second = await ns.podOf('flaky', 'work');
    expect(second.metadata.uid).not.toBe(first.metadata.uid);
    await ns.report(second.metadata.name, 0);
    const { status } = await ns.ended('flaky');
    expect([status.phase, status.message, status.progress]).toEqual(['Succeeded', undefined, '3/3']);
    expect(await ns.names('ConfigMap')).toHaveLength(2);
  });

  test.for([undefined, { limit: 1 }])(
    'resubmit --memoized keeps what succeeded (retries: %j)',
    async (retryStrategy) => {
      const ns = await createNamespace(cluster);
      await ns.make('ConfigMap', 'door', { data: { state: 'broken' } });
      await ns.run(
        'once',
        sequence({ make: create('a-'), wait: { ...gate('door'), retryStrategy }, last: create('b-') }),
      );
      await ns.setGate('door', 'open');
      const copy = (await ns.cli('resubmit once --memoized -o name')).trim();
      const workflow = await ns.ended(copy);
      expect([workflow.status.phase, nodeOf(workflow, 'make').phase]).toEqual(['Succeeded', 'Skipped']);
      expect(nodesOf(workflow).filter(({ phase }) => ['Pending', 'Running'].includes(phase))).toEqual([]);
      expect(await ns.names('ConfigMap')).toHaveLength(3);
    },
  );

  test('get reads compressed nodes, and resume writes them', async () => {
    const ns = await createNamespace(cluster);
    await ns.submit('big', fanOut(30, pause, 'x'.repeat(50_000)));
    const { status } = await ns.when('big', () => true);
    expect([status.nodes, typeof status.compressedNodes]).toEqual([undefined, 'string']);
    await ns.cli('resume big');
    expect(await phaseOf(ns, 'big')).toBe('Succeeded');
    expect(await ns.cli('get big --no-color')).toContain('✔ s29');
  });
});

describe.concurrent('a running workflow', () => {
  test('loses nothing to kubectl apply or replace', async () => {
    const ns = await createNamespace(cluster);
    await ns.make('ConfigMap', 'door');
    const spec = sequence({ make: create('made-'), wait: gate('door') });
    const version = (name: string) => manifestOf('edited', spec, { [instanceLabel]: instanceId, name });
    await ns.kubectl('apply -f -', version('first'));
    await ns.reaches('edited', 'wait');
    await ns.kubectl('apply -f -', version('second'));
    await until(() => ns.kubectl('replace -f -', version('third')).catch(() => false));
    await ns.reaches('edited', 'wait');
    await ns.setGate('door', 'open');
    expect(await ns.ended('edited')).toMatchObject({
      metadata: { labels: { name: 'third' } },
      status: { phase: 'Succeeded', progress: '2/2' },
    });
    expect(await ns.names('ConfigMap')).toHaveLength(2);
  });

  test('that is deleted does no more, and one that takes its name starts afresh', async () => {
    const ns = await createNamespace(cluster);
    await ns.make('ConfigMap', 'door');
    await ns.submit('twice', sequence({ wait: gate('door'), make: create('old') }));
    await ns.reaches('twice', 'wait');
    await ns.remove('Workflow', 'twice');
    await ns.submit('twice', sequence({ anew: gate('door'), make: create('new') }));
    await ns.reaches('twice', 'anew');
    await ns.setGate('door', 'open');
    expect(await phaseOf(ns, 'twice')).toBe('Succeeded');
    expect(await ns.names('ConfigMap')).toEqual(['door', 'new']);
  });

  test('that is being deleted in the foreground starts no more steps', async () => {
    const ns = await createNamespace(cluster);
    await ns.make('ConfigMap', 'door');
    const { metadata } = await ns.submit('going', sequence({ wait: gate('door'), make: create('late') }));
    const owner = { apiVersion: 'argoproj.io/v1alpha1', kind: 'Workflow', name: 'going', uid: metadata.uid };
    const holding = {
      ownerReferences: [{ ...owner, blockOwnerDeletion: true }],
      finalizers: ['belay.test/hold'],
    };
    await ns.make('ConfigMap', 'anchor', {}, holding);
    await ns.reaches('going', 'wait');
    await ns.remove('Workflow', 'going', { propagationPolicy: 'Foreground' });
    await ns.setGate('door', 'open');
    await ns.run('later', sequence({ wait: gate('door'), again: gate('door'), more: gate('door') }));
    expect(await ns.names('ConfigMap')).toEqual(['anchor', 'door']);
  });

  test('ends when its pod is deleted, what it waits for is deleted, or its deadline passes', async () => {
    const ns = await createNamespace(cluster);
    await ns.make('ConfigMap', 'door');
    await ns.submit('podless', sequence({ work: { ...pod, podSpecPatch: 'nodeName: node' } }));
    await ns.submit('doorless', sequence({ wait: gate('door') }));
    await ns.submit('late', sequence({ pause }, { activeDeadlineSeconds: 1, suspend: true }));
    await ns.remove('Pod', (await ns.podOf('podless', 'work')).metadata.name, { gracePeriodSeconds: 0 });
    await ns.reaches('doorless', 'wait');
    await ns.remove('ConfigMap', 'door');
    expect(nodeOf(await ns.ended('podless'), 'work').message).toBe('pod deleted');
    expect(nodeOf(await ns.ended('doorless'), 'wait').message).toContain('deleted');
    expect(await phaseOf(ns, 'late')).toBe('Failed');
  });

  test("whose pod's account is missing says how to create it", async () => {
    const ns = await createNamespace(cluster);
    const workflow = await ns.run('orphan', sequence({ work: pod }, { serviceAccountName: 'absent' }));
    expect(nodeOf(workflow, 'work').message).toContain('kubectl create serviceaccount absent');
  });

  test('whose status is too large to store ends with the remedy, and its pods are stopped', async () => {
    const ns = await createNamespace(cluster);
    await ns.make('ConfigMap', 'door');
    const noise = randomBytes(300_000).toString('base64');
    const spec = fanOut(8, pause, noise);
    const main = {
      name: 'both',
      dag: {
        tasks: [
          { name: 'work', template: 'work' },
          { name: 'wait', template: 'wait' },
          { name: 'grow', template: 'main', depends: 'wait' },
        ],
      },
    };
    const templates = [main, { name: 'work', ...pod }, { name: 'wait', ...gate('door') }, ...spec.templates];
    await ns.submit('vast', { entrypoint: 'both', templates });
    await ns.podOf('vast', 'work');
    await ns.setGate('door', 'open');
    expect((await ns.ended('vast')).status).toMatchObject({
      phase: 'Error',
      message: expect.stringMatching(/too large to store.*Split the workflow/),
    });
    await until(async () => (await ns.names('Pod')).length === 0);
  });
});

describe("one tenant does not stall another's workflow", () => {
  const squares = `[${Array.from({ length: 200 }, (_, index) => index).join(',')}]`;
  const slowCel = `cel: ${['a', 'b', 'c', 'd'].map((name) => `${squares}.all(${name}, `).join('')}a >= 0))))`;
  const slowJq = { parameters: [{ name: 'x', valueFrom: { jqFilter: 'last(range(1e12))' } }] };
  const lines = Array.from({ length: 10_000 }, (_, index) => `  k${index}: v`).join('\n');
  const huge = `apiVersion: v1\nkind: ConfigMap\nmetadata: {generateName: '{{workflow.name}}-'}\ndata:\n${lines}`;
  const doubling = Array.from({ length: 20 }, (_, depth) => ({
    name: `t${depth}`,
    steps: [['a', 'b'].map((name) => ({ name, template: `t${depth + 1}` }))],
  }));

  test.for([
    ['slow CEL', fanOut(100, resourceStep('get', configMap('door'), { successCondition: slowCel }))],
    ['slow jq', fanOut(100, { ...resourceStep('get', configMap('door')), outputs: slowJq })],
    ['huge manifests', fanOut(100, { resource: { action: 'create', manifest: huge } })],
    ['a wide fan-out', fanOut(1500, create('wide-'))],
  ] as const)('by %s', async ([, spec]) => {
    const [greedy, modest] = await Promise.all([createNamespace(cluster), createNamespace(cluster)]);
    await greedy.make('ConfigMap', 'door');
    await greedy.submit('greedy', spec);
    await greedy.when('greedy', () => true);
    const step = resourceStep('create', configMap('made-'), {
      successCondition: "cel: self.kind == 'ConfigMap'",
    });
    expect((await modest.run('modest', sequence({ first: step, second: step }))).status.phase).toBe(
      'Succeeded',
    );
    expect(await greedy.find('Workflow', 'greedy')).toMatchObject({ status: { phase: 'Running' } });
    await greedy.remove('Workflow', 'greedy');
  });

  test.for([
    ['nodes that multiply', { entrypoint: 't0', templates: [...doubling, { name: 't20', ...pause }] }],
    ['a gigabyte of parameters', fanOut(2000, pause, 'x'.repeat(500_000))],
  ] as const)('by %s', async ([, spec]) => {
    const [greedy, modest] = await Promise.all([createNamespace(cluster), createNamespace(cluster)]);
    await greedy.submit('greedy', spec);
    expect((await modest.run('modest', sequence({ make: create('made') }))).status.phase).toBe('Succeeded');
    expect((await greedy.ended('greedy')).status.message).toContain('too large to store');
  });
});

describe('a controller of its own', () => {
  test('keeps to its namespace, gives a pod to a step whose token it may not ask for, and lends nothing', async (context) => {
    const { instanceId: id, ns, serve } = await isolatedNamespace(context, cluster);
    const neighbour = await createNamespace({ ...cluster, instanceId: id });
    await neighbour.submit('outside', sequence({ pause }));
    await ns.make('ServiceAccount', 'controller');
    await ns.grant('controller', ['*'], ['workflows', 'workflowtaskresults', 'pods', 'events', 'configmaps']);
    await serve({
      kubeconfig: await ns.kubeconfigOf('controller'),
      flags: ['--executor-image=example.invalid/executor'],
    });
    await ns.submit('inside', sequence({ make: create('made') }));
    expect((await ns.podOf('inside', 'make')).spec).toMatchObject({
      serviceAccountName: 'default',
      containers: [{ image: 'example.invalid/executor' }],
    });
    expect(await ns.names('ConfigMap')).toEqual([]);
    expect(await neighbour.find('Workflow', 'outside')).not.toHaveProperty('status');
  });

  test("keeps what an executor said before the kubelet reported its pod's start", async (context) => {
    const { ns, serve } = await isolatedNamespace(context, cluster);
    await serve({ flags: ['--executor-image=example.invalid/executor', '--resource-steps=pod'] });
    await ns.submit('early', sequence({ wait: gate('door') }));
    const { metadata } = await ns.podOf('early', 'wait');
    const { id } = nodeOf(await ns.when('early', (workflow) => nodeOf(workflow, 'wait')), 'wait');
    const untilMessage = (message: string) =>
      ns.when('early', (now) => nodeOf(now, 'wait').message === message);
    const report = { phase: 'Running', message: 'waiting for the door' };
    await ns.make('WorkflowTaskResult', id, report, { annotations: metadata.annotations });
    await untilMessage(report.message);
    const state = { waiting: { reason: 'ContainerCreating' } };
    const main = { name: 'main', image: 'work', imageID: '', ready: false, restartCount: 0, state };
    await ns.patch('Pod', metadata.name, { status: { containerStatuses: [main] } }, 'status');
    await untilMessage('ContainerCreating');
    await ns.report(metadata.name);
    const after = await ns.when('early', (now) => nodeOf(now, 'wait').message !== 'ContainerCreating');
    expect(nodeOf(after, 'wait').message).toBe(report.message);
  });

  test('is not ready, and says why, until it may watch workflows', async (context) => {
    const { ns, serve } = await isolatedNamespace(context, cluster);
    await ns.make('ServiceAccount', 'controller');
    const controller = await serve({ kubeconfig: await ns.kubeconfigOf('controller') });
    await controller.waitForLog(/cannot watch workflows/);
    expect([(await controller.get('/healthz')).status, (await controller.get('/readyz')).status]).toEqual([
      200, 503,
    ]);
    await ns.grant('controller', ['*'], ['workflows']);
    await until(async () => (await controller.get('/readyz')).status === 200);
  });

  test('carries out ttlStrategy and podGC, also across a restart', async (context) => {
    const { ns, serve } = await isolatedNamespace(context, cluster);
    const first = await serve();
    const podGC = (strategy: string, deleteDelayDuration: string) => ({
      podGC: { strategy, deleteDelayDuration },
    });
    const cases = {
      kept: [{ ...podGC('OnPodSuccess', '0s'), ttlStrategy: { secondsAfterSuccess: 0 } }, 1],
      prompt: [podGC('OnPodCompletion', '0s'), 1],
      delayed: [podGC('OnWorkflowSuccess', '3s'), 0],
      expiring: [{ ttlStrategy: { secondsAfterCompletion: 3 } }, 0],
    } as const;
    await Promise.all(
      Object.entries(cases).map(async ([name, [rules, exitCode]]) => {
        await ns.submit(name, sequence({ work: pod }, rules));
        await ns.report((await ns.podOf(name, 'work')).metadata.name, exitCode);
        await until(async () => (await ns.find('Workflow', name))?.status.phase !== 'Running');
      }),
    );
    await first.stop();
    await serve();
    await until(
      async () => (await ns.list('Workflow', 'belay/clean-up-at,belay/clean-up-at!=never')).length === 0,
    );
    expect(await ns.names('Workflow')).toEqual(['delayed', 'kept', 'prompt']);
    const pods = await ns.list('Pod', `${argo}/workflow!=expiring`);
    expect(pods.map(({ metadata }) => metadata.labels[`${argo}/workflow`])).toEqual(['kept']);
  });

  test("follows Argo's ConfigMap, and warns by name about the rest", async (context) => {
    const { instanceId: id, ns } = await isolatedNamespace(context, cluster);
    const launch = (flag: string) => controllerForTest(cluster.kubeconfig, ['--no-leader-election', flag]);
    const defaults = (team: string) => `{metadata: {labels: {team: ${team}}}, spec: {parallelism: 7}}`;
    const data = { instanceID: id, workflowDefaults: defaults('red'), navColor: 'red' };
    await ns.make('ConfigMap', 'settings', { data });
    const controller = await launch(`--configmap=${ns.namespace}/settings`);
    await controller.waitForLog(/the setting 'navColor' is not supported/);
    const spec = sequence({ make: create('made-') });
    expect(await ns.run('first', spec)).toMatchObject({
      metadata: { labels: { team: 'red' } },
      spec: { parallelism: 7 },
    });
    await ns.patch('ConfigMap', 'settings', { data: { workflowDefaults: defaults('blue') } });
    await controller.waitForLog(/settings read again/);
    await ns.patch('ConfigMap', 'settings', { data: { workflowDefaults: '[' } });
    await controller.waitForLog(/keeping the last good settings/);
    expect((await ns.run('second', spec)).metadata.labels.team).toBe('blue');
    for (const name of [`${ns.namespace}/settings`, 'absent'])
      expect((await (await launch(`--configmap=${name}`)).ended).status).toBe(2);
    await expect(launch('--configmap=a/b/c')).rejects.toThrow('ended with 2');
  });

  test('sees a change that is made while it is reading the one before', async (context) => {
    const { ns, serve } = await isolatedNamespace(context, cluster);
    let isArmed = false;
    const beforeReply = async ({ method, url }: IncomingMessage) => {
      if (!isArmed || method !== 'GET' || !url?.endsWith('/workflows/raced')) return undefined;
      isArmed = false;
      await ns.patch('Workflow', 'raced', { spec: { shutdown: 'Terminate' } });
      // So that the watch reports the change before the older reply arrives.
      await sleep(300);
      return undefined;
    };
    await serve(await proxyForTest(cluster.kubeconfig, { beforeReply }));
    await ns.submit('raced', sequence({ pause }));
    await ns.reaches('raced', 'pause');
    isArmed = true;
    await ns.patch('Workflow', 'raced', { metadata: { labels: { first: 'change' } } });
    expect(await phaseOf(ns, 'raced')).toBe('Failed');
  });

  test('does not start a step that it chose just before a suspension was stored', async (context) => {
    const { ns, serve } = await isolatedNamespace(context, cluster);
    let isArmed = false;
    const beforeRequest = async ({ method }: IncomingMessage) => {
      if (!isArmed || method !== 'PUT') return undefined;
      isArmed = false;
      await ns.patch('Workflow', 'held', { spec: { suspend: true } });
      return undefined;
    };
    await serve(await proxyForTest(cluster.kubeconfig, { beforeRequest }));
    await ns.submit('held', sequence({ first: pod, second: pod }));
    const first = await ns.podOf('held', 'first');
    isArmed = true;
    await ns.report(first.metadata.name, 0);
    const held = await ns.when('held', (workflow) => nodeOf(workflow, 'first').phase === 'Succeeded');
    expect(nodeOf(held, 'second')).toBeUndefined();
    await ns.patch('Workflow', 'held', { spec: { suspend: null } });
    await ns.report((await ns.podOf('held', 'second')).metadata.name, 0);
    const ended = await ns.ended('held');
    expect(nodeOf(ended, '[1]').children).toEqual([nodeOf(ended, 'second').id]);
    expect(ended.status).toMatchObject({ phase: 'Succeeded', progress: '2/2' });
  });

  test('finishes right, and logs it, when the reply to every status write is lost', async (context) => {
    const { ns, serve } = await isolatedNamespace(context, cluster);
    let writes = 0;
    // Every second one is the repeat of a write that has been carried out.
    const beforeReply = async ({ method }: IncomingMessage) =>
      method === 'PUT' && writes++ % 2 === 0 ? ('drop' as const) : undefined;
    const controller = await serve(await proxyForTest(cluster.kubeconfig, { beforeReply }));
    await ns.submit('deaf', sequence({ first: pod, second: pod }));
    for (const step of ['first', 'second']) await ns.report((await ns.podOf('deaf', step)).metadata.name, 0);
    expect((await ns.ended('deaf')).status).toMatchObject({ phase: 'Succeeded', progress: '2/2' });
    await controller.waitForLog(/workflow finished/);
    await until(async () => (await ns.list('Pod', `${argo}/completed=true`)).length === 2);
  });

  test('does not clean up the pods of a retry that overtakes it', async (context) => {
    const { ns, serve } = await isolatedNamespace(context, cluster);
    let retried = '';
    let isArmed = true;
    const beforeRequest = async ({ url = '' }: IncomingMessage) => {
      if (!isArmed || !url.includes('/pods?') || !url.includes('workflow%3Dagain')) return undefined;
      isArmed = false;
      await ns.cli('retry again');
      retried = (await ns.podOf('again', 'work')).metadata.name;
      return undefined;
    };
    await serve(await proxyForTest(cluster.kubeconfig, { beforeRequest }));
    const podGC = { strategy: 'OnWorkflowCompletion', deleteDelayDuration: '0s' };
    await ns.submit('again', sequence({ work: pod }, { podGC }));
    await ns.report((await ns.podOf('again', 'work')).metadata.name, 1);
    const name = await until(() => retried);
    // Time in which a clean-up that had missed the retry would act.
    await sleep(500);
    await ns.report(name, 0);
    expect(await phaseOf(ns, 'again')).toBe('Succeeded');
  });
});
