import { randomBytes } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { sleep } from '@belay/core';
import { beforeAll, describe, expect, inject, onTestFinished, test } from 'vitest';
import { uniqueName } from '../../harness/belay.fixture.ts';
import { launchController, type Controller } from '../../harness/controller.ts';
import { installed } from '../../harness/programs.ts';
import { instanceLabel } from '../../harness/stage.ts';
import { startRelay } from '../../harness/relay.fixture.ts';
import { act, configMap, create, fanOut, gate, inTurn, pause, pod } from './specs.fixture.ts';
import {
  argo,
  connect,
  nodeOf,
  nodesOf,
  tenantOf,
  until,
  type Cluster,
  type Tenant,
} from './tenant.fixture.ts';

const instanceId = uniqueName('shared');
let cluster: Cluster;
let shared: Controller;

beforeAll(async () => {
  await installed('argo');
  cluster = await connect(inject('kubeconfig'), instanceId);
  shared = await launchController(cluster.kubeconfig, [
    `--instance-id=${instanceId}`,
    '--no-leader-election',
  ]);
  return async () => {
    cluster.client.close();
    await shared.retire();
  };
});

const manifestOf = (name: string, spec: object, labels = {}) =>
  JSON.stringify({ apiVersion: 'argoproj.io/v1alpha1', kind: 'Workflow', metadata: { name, labels }, spec });
const phaseOf = async (tenant: Tenant, name: string) => (await tenant.ended(name)).status.phase;

describe.concurrent("Argo's CLI", () => {
  test('submit, wait, get, list, resubmit and delete', async () => {
    const tenant = await tenantOf(cluster);
    await tenant.cli('submit -', manifestOf('plain', inTurn({ first: create('a-'), second: create('b-') })));
    expect(await tenant.cli('wait plain')).toContain('plain Succeeded');
    expect(await tenant.cli('get plain --no-color')).toMatch(/Progress: +2\/2.*✔ first.*✔ second/s);
    expect(await tenant.cli('list')).toMatch(/plain +Succeeded/);
    const copy = (await tenant.cli('resubmit plain -o name')).trim();
    expect(await phaseOf(tenant, copy)).toBe('Succeeded');
    expect(await tenant.names('ConfigMap')).toHaveLength(4);
    await tenant.cli('delete plain');
    expect(await tenant.names('Workflow')).toEqual([copy]);
  });

  test('suspend starts nothing new, and resume goes on, also past a suspend step', async () => {
    const tenant = await tenantOf(cluster);
    await tenant.make('ConfigMap', 'door');
    await tenant.submit(
      'held',
      inTurn({ wait: gate('door'), make: create('a-'), pause, last: create('b-') }),
    );
    await tenant.reaches('held', 'wait');
    await tenant.cli('suspend held');
    await tenant.when('held', (workflow) => workflow.spec.suspend);
    await tenant.setGate('door', 'open');
    const held = await tenant.when('held', (workflow) => nodeOf(workflow, 'wait').phase === 'Succeeded');
    expect([held.status.phase, nodeOf(held, 'make')]).toEqual(['Running', undefined]);
    await tenant.cli('resume held');
    await tenant.reaches('held', 'pause');
    await tenant.cli('resume held');
    expect((await tenant.ended('held')).status).toMatchObject({ phase: 'Succeeded', progress: '4/4' });
    expect(await tenant.names('ConfigMap')).toHaveLength(3);
  });

  test.for([
    ['stop', 'Stop', ['door', 'farewell']],
    ['terminate', 'Terminate', ['door']],
  ] as const)('%s, and then retry', async ([command, strategy, left]) => {
    const tenant = await tenantOf(cluster);
    await tenant.make('ConfigMap', 'door');
    const spec = inTurn({ wait: gate('door') }, { onExit: 'farewell' });
    spec.templates.push({ name: 'farewell', ...act('apply', configMap('farewell')) });
    await tenant.submit('long', spec);
    await tenant.reaches('long', 'wait');
    await tenant.cli(`${command} long`);
    expect((await tenant.argo('wait long')).status).toBe(1);
    expect((await tenant.ended('long')).status).toMatchObject({
      phase: 'Failed',
      message: `Stopped with strategy '${strategy}'`,
    });
    expect(await tenant.names('ConfigMap')).toEqual(left);
    await tenant.setGate('door', 'open');
    await tenant.cli('retry long');
    expect(await phaseOf(tenant, 'long')).toBe('Succeeded');
  });

  test('retry repeats only what failed, with a new pod', async () => {
    const tenant = await tenantOf(cluster);
    await tenant.submit('flaky', inTurn({ make: create('a-'), work: pod, last: create('b-') }));
    const first = await tenant.podOf('flaky', 'work');
    await tenant.report(first.metadata.name, 1);
    expect(await phaseOf(tenant, 'flaky')).toBe('Failed');
    await tenant.cli('retry flaky');
    const second = await tenant.podOf('flaky', 'work');
    expect(second.metadata.uid).not.toBe(first.metadata.uid);
    await tenant.report(second.metadata.name, 0);
    const { status } = await tenant.ended('flaky');
    expect([status.phase, status.message, status.progress]).toEqual(['Succeeded', undefined, '3/3']);
    expect(await tenant.names('ConfigMap')).toHaveLength(2);
  });

  test.for([undefined, { limit: 1 }])(
    'resubmit --memoized keeps what succeeded (retries: %j)',
    async (retryStrategy) => {
      const tenant = await tenantOf(cluster);
      await tenant.make('ConfigMap', 'door', { data: { state: 'broken' } });
      await tenant.run(
        'once',
        inTurn({ make: create('a-'), wait: { ...gate('door'), retryStrategy }, last: create('b-') }),
      );
      await tenant.setGate('door', 'open');
      const copy = (await tenant.cli('resubmit once --memoized -o name')).trim();
      const workflow = await tenant.ended(copy);
      expect([workflow.status.phase, nodeOf(workflow, 'make').phase]).toEqual(['Succeeded', 'Skipped']);
      expect(nodesOf(workflow).filter(({ phase }) => ['Pending', 'Running'].includes(phase))).toEqual([]);
      expect(await tenant.names('ConfigMap')).toHaveLength(3);
    },
  );

  test('get reads compressed nodes, and resume writes them', async () => {
    const tenant = await tenantOf(cluster);
    await tenant.submit('big', fanOut(30, pause, 'x'.repeat(50_000)));
    const { status } = await tenant.when('big', () => true);
    expect([status.nodes, typeof status.compressedNodes]).toEqual([undefined, 'string']);
    await tenant.cli('resume big');
    expect(await phaseOf(tenant, 'big')).toBe('Succeeded');
    expect(await tenant.cli('get big --no-color')).toContain('✔ s29');
  });
});

describe.concurrent('a running workflow', () => {
  test('loses nothing to kubectl apply or replace', async () => {
    const tenant = await tenantOf(cluster);
    await tenant.make('ConfigMap', 'door');
    const spec = inTurn({ make: create('made-'), wait: gate('door') });
    const version = (name: string) => manifestOf('edited', spec, { [instanceLabel]: instanceId, name });
    await tenant.kubectl('apply -f -', version('first'));
    await tenant.reaches('edited', 'wait');
    await tenant.kubectl('apply -f -', version('second'));
    await until(() => tenant.kubectl('replace -f -', version('third')).catch(() => false));
    await tenant.reaches('edited', 'wait');
    await tenant.setGate('door', 'open');
    expect(await tenant.ended('edited')).toMatchObject({
      metadata: { labels: { name: 'third' } },
      status: { phase: 'Succeeded', progress: '2/2' },
    });
    expect(await tenant.names('ConfigMap')).toHaveLength(2);
  });

  test('that is deleted does no more, and one that takes its name starts afresh', async () => {
    const tenant = await tenantOf(cluster);
    await tenant.make('ConfigMap', 'door');
    await tenant.submit('twice', inTurn({ wait: gate('door'), make: create('old') }));
    await tenant.reaches('twice', 'wait');
    await tenant.remove('Workflow', 'twice');
    await tenant.submit('twice', inTurn({ anew: gate('door'), make: create('new') }));
    await tenant.reaches('twice', 'anew');
    await tenant.setGate('door', 'open');
    expect(await phaseOf(tenant, 'twice')).toBe('Succeeded');
    expect(await tenant.names('ConfigMap')).toEqual(['door', 'new']);
  });

  test('that is being deleted in the foreground starts no more steps', async () => {
    const tenant = await tenantOf(cluster);
    await tenant.make('ConfigMap', 'door');
    const { metadata } = await tenant.submit('going', inTurn({ wait: gate('door'), make: create('late') }));
    const owner = { apiVersion: 'argoproj.io/v1alpha1', kind: 'Workflow', name: 'going', uid: metadata.uid };
    const holding = {
      ownerReferences: [{ ...owner, blockOwnerDeletion: true }],
      finalizers: ['belay.test/hold'],
    };
    await tenant.make('ConfigMap', 'anchor', {}, holding);
    await tenant.reaches('going', 'wait');
    await tenant.remove('Workflow', 'going', { propagationPolicy: 'Foreground' });
    await tenant.setGate('door', 'open');
    await tenant.run('later', inTurn({ wait: gate('door'), again: gate('door'), more: gate('door') }));
    expect(await tenant.names('ConfigMap')).toEqual(['anchor', 'door']);
  });

  test('ends when its pod is deleted, what it waits for is deleted, or its deadline passes', async () => {
    const tenant = await tenantOf(cluster);
    await tenant.make('ConfigMap', 'door');
    await tenant.submit('podless', inTurn({ work: pod }));
    await tenant.submit('doorless', inTurn({ wait: gate('door') }));
    await tenant.submit('late', inTurn({ pause }, { activeDeadlineSeconds: 1, suspend: true }));
    await tenant.remove('Pod', (await tenant.podOf('podless', 'work')).metadata.name);
    await tenant.reaches('doorless', 'wait');
    await tenant.remove('ConfigMap', 'door');
    expect(nodeOf(await tenant.ended('podless'), 'work').message).toBe('pod deleted');
    expect(nodeOf(await tenant.ended('doorless'), 'wait').message).toContain('deleted');
    expect(await phaseOf(tenant, 'late')).toBe('Failed');
  });

  test("whose pod's account is missing says how to create it", async () => {
    const tenant = await tenantOf(cluster);
    const workflow = await tenant.run('orphan', inTurn({ work: pod }, { serviceAccountName: 'absent' }));
    expect(nodeOf(workflow, 'work').message).toContain('kubectl create serviceaccount absent');
  });

  test('whose status is too large to store ends with the remedy, and its pods are stopped', async () => {
    const tenant = await tenantOf(cluster);
    await tenant.make('ConfigMap', 'door');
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
    await tenant.submit('vast', { entrypoint: 'both', templates });
    await tenant.podOf('vast', 'work');
    await tenant.setGate('door', 'open');
    expect((await tenant.ended('vast')).status).toMatchObject({
      phase: 'Error',
      message: expect.stringMatching(/too large to store.*Split the workflow/),
    });
    await until(async () => (await tenant.names('Pod')).length === 0);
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
    ['slow CEL', fanOut(100, act('get', configMap('door'), { successCondition: slowCel }))],
    ['slow jq', fanOut(100, { ...act('get', configMap('door')), outputs: slowJq })],
    ['huge manifests', fanOut(100, { resource: { action: 'create', manifest: huge } })],
    ['a wide fan-out', fanOut(1500, create('wide-'))],
  ] as const)('by %s', async ([, spec]) => {
    const [greedy, modest] = await Promise.all([tenantOf(cluster), tenantOf(cluster)]);
    await greedy.make('ConfigMap', 'door');
    await greedy.submit('greedy', spec);
    await greedy.when('greedy', () => true);
    const step = act('create', configMap('made-'), { successCondition: "cel: self.kind == 'ConfigMap'" });
    expect((await modest.run('modest', inTurn({ first: step, second: step }))).status.phase).toBe(
      'Succeeded',
    );
    expect(await greedy.find('Workflow', 'greedy')).toMatchObject({ status: { phase: 'Running' } });
    await greedy.remove('Workflow', 'greedy');
  });

  test.for([
    ['nodes that multiply', { entrypoint: 't0', templates: [...doubling, { name: 't20', ...pause }] }],
    ['a gigabyte of parameters', fanOut(2000, pause, 'x'.repeat(500_000))],
  ] as const)('by %s', async ([, spec]) => {
    const [greedy, modest] = await Promise.all([tenantOf(cluster), tenantOf(cluster)]);
    await greedy.submit('greedy', spec);
    expect((await modest.run('modest', inTurn({ make: create('made') }))).status.phase).toBe('Succeeded');
    expect((await greedy.ended('greedy')).status.message).toContain('too large to store');
  });
});

describe('a controller of its own', () => {
  /** A tenant that the shared controller does not serve. */
  async function apart() {
    const id = uniqueName('apart');
    const tenant = await tenantOf({ ...cluster, instanceId: id });
    const launch = async (kubeconfig = cluster.kubeconfig, ...flags: string[]) => {
      const controller = await launchController(kubeconfig, ['--no-leader-election', ...flags]);
      onTestFinished(async () => {
        await controller.stop();
      });
      return controller;
    };
    const serve = (kubeconfig?: string, ...flags: string[]) =>
      launch(kubeconfig, `--instance-id=${id}`, '-n', tenant.namespace, ...flags);
    return { id, tenant, launch, serve };
  }

  test('keeps to its namespace, gives a pod to a step whose token it may not ask for, and lends nothing', async () => {
    const { id, tenant, serve } = await apart();
    const neighbour = await tenantOf({ ...cluster, instanceId: id });
    await neighbour.submit('outside', inTurn({ pause }));
    await tenant.make('ServiceAccount', 'controller');
    await tenant.grant(
      'controller',
      ['*'],
      ['workflows', 'workflowtaskresults', 'pods', 'events', 'configmaps'],
    );
    await serve(await tenant.kubeconfigOf('controller'), '--executor-image=example.invalid/executor');
    await tenant.submit('inside', inTurn({ make: create('made') }));
    expect((await tenant.podOf('inside', 'make')).spec).toMatchObject({
      serviceAccountName: 'default',
      containers: [{ image: 'example.invalid/executor' }],
    });
    expect(await tenant.names('ConfigMap')).toEqual([]);
    expect(await neighbour.find('Workflow', 'outside')).not.toHaveProperty('status');
  });

  test("keeps what an executor said before the kubelet reported its pod's start", async () => {
    const { tenant, serve } = await apart();
    await serve(undefined, '--executor-image=example.invalid/executor', '--resource-steps=pod');
    await tenant.submit('early', inTurn({ wait: gate('door') }));
    const { metadata } = await tenant.podOf('early', 'wait');
    const { id } = nodeOf(await tenant.when('early', (workflow) => nodeOf(workflow, 'wait')), 'wait');
    const says = (message: string) => tenant.when('early', (now) => nodeOf(now, 'wait').message === message);
    const report = { phase: 'Running', message: 'waiting for the door' };
    await tenant.make('WorkflowTaskResult', id, report, { annotations: metadata.annotations });
    await says(report.message);
    const state = { waiting: { reason: 'ContainerCreating' } };
    const main = { name: 'main', image: 'work', imageID: '', ready: false, restartCount: 0, state };
    await tenant.patch('Pod', metadata.name, { status: { containerStatuses: [main] } }, 'status');
    await says('ContainerCreating');
    await tenant.report(metadata.name);
    const after = await tenant.when('early', (now) => nodeOf(now, 'wait').message !== 'ContainerCreating');
    expect(nodeOf(after, 'wait').message).toBe(report.message);
  });

  test('is not ready, and says why, until it may watch workflows', async () => {
    const { tenant, serve } = await apart();
    await tenant.make('ServiceAccount', 'controller');
    const controller = await serve(await tenant.kubeconfigOf('controller'));
    await controller.says(/cannot watch workflows/);
    expect([(await controller.ask('/healthz')).status, (await controller.ask('/readyz')).status]).toEqual([
      200, 503,
    ]);
    await tenant.grant('controller', ['*'], ['workflows']);
    await until(async () => (await controller.ask('/readyz')).status === 200);
  });

  test('carries out ttlStrategy and podGC, also across a restart', async () => {
    const { tenant, serve } = await apart();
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
        await tenant.submit(name, inTurn({ work: pod }, rules));
        await tenant.report((await tenant.podOf(name, 'work')).metadata.name, exitCode);
        await until(async () => (await tenant.find('Workflow', name))?.status.phase !== 'Running');
      }),
    );
    await first.stop();
    await serve();
    await until(async () => (await tenant.list('Workflow', 'belay/clean-up-at')).length === 0);
    expect(await tenant.names('Workflow')).toEqual(['delayed', 'kept', 'prompt']);
    const pods = await tenant.list('Pod', `${argo}/workflow!=expiring`);
    expect(pods.map(({ metadata }) => metadata.labels[`${argo}/workflow`])).toEqual(['kept']);
  });

  test("follows Argo's ConfigMap, and warns by name about the rest", async () => {
    const { id, tenant, launch } = await apart();
    const defaults = (team: string) => `{metadata: {labels: {team: ${team}}}, spec: {parallelism: 7}}`;
    const data = { instanceID: id, workflowDefaults: defaults('red'), persistence: '{}' };
    await tenant.make('ConfigMap', 'settings', { data });
    const controller = await launch(undefined, `--configmap=${tenant.namespace}/settings`);
    await controller.says(/the setting 'persistence' is not supported/);
    const spec = inTurn({ make: create('made-') });
    expect(await tenant.run('first', spec)).toMatchObject({
      metadata: { labels: { team: 'red' } },
      spec: { parallelism: 7 },
    });
    await tenant.patch('ConfigMap', 'settings', { data: { workflowDefaults: defaults('blue') } });
    await controller.says(/settings read again/);
    await tenant.patch('ConfigMap', 'settings', { data: { workflowDefaults: '[' } });
    await controller.says(/keeping the last good settings/);
    expect((await tenant.run('second', spec)).metadata.labels.team).toBe('blue');
    for (const name of [`${tenant.namespace}/settings`, 'absent'])
      expect((await (await launch(undefined, `--configmap=${name}`)).ended).status).toBe(2);
    await expect(launch(undefined, '--configmap=a/b/c')).rejects.toThrow('ended with 2');
  });

  test('sees a change that is made while it is reading the one before', async () => {
    const { tenant, serve } = await apart();
    let isArmed = false;
    const beforeReply = async ({ method, url }: IncomingMessage) => {
      if (!isArmed || method !== 'GET' || !url?.endsWith('/workflows/raced')) return undefined;
      isArmed = false;
      await tenant.patch('Workflow', 'raced', { spec: { shutdown: 'Terminate' } });
      // So that the watch tells of it before the older answer comes.
      await sleep(300);
      return undefined;
    };
    await serve(await startRelay(cluster.kubeconfig, { beforeReply }));
    await tenant.submit('raced', inTurn({ pause }));
    await tenant.reaches('raced', 'pause');
    isArmed = true;
    await tenant.patch('Workflow', 'raced', { metadata: { labels: { first: 'change' } } });
    expect(await phaseOf(tenant, 'raced')).toBe('Failed');
  });

  test('does not start a step that it chose just before a suspension was stored', async () => {
    const { tenant, serve } = await apart();
    let isArmed = false;
    const beforeRequest = async ({ method }: IncomingMessage) => {
      if (!isArmed || method !== 'PUT') return undefined;
      isArmed = false;
      await tenant.patch('Workflow', 'held', { spec: { suspend: true } });
      return undefined;
    };
    await serve(await startRelay(cluster.kubeconfig, { beforeRequest }));
    await tenant.submit('held', inTurn({ first: pod, second: pod }));
    const first = await tenant.podOf('held', 'first');
    isArmed = true;
    await tenant.report(first.metadata.name, 0);
    const held = await tenant.when('held', (workflow) => nodeOf(workflow, 'first').phase === 'Succeeded');
    expect(nodeOf(held, 'second')).toBeUndefined();
    await tenant.patch('Workflow', 'held', { spec: { suspend: null } });
    await tenant.report((await tenant.podOf('held', 'second')).metadata.name, 0);
    const ended = await tenant.ended('held');
    expect(nodeOf(ended, '[1]').children).toEqual([nodeOf(ended, 'second').id]);
    expect(ended.status).toMatchObject({ phase: 'Succeeded', progress: '2/2' });
  });

  test('finishes right, and tells of it, when the reply to every status write is lost', async () => {
    const { tenant, serve } = await apart();
    let writes = 0;
    // Every second one is the repeat of a write that has been carried out.
    const beforeReply = async ({ method }: IncomingMessage) =>
      method === 'PUT' && writes++ % 2 === 0 ? ('drop' as const) : undefined;
    const controller = await serve(await startRelay(cluster.kubeconfig, { beforeReply }));
    await tenant.submit('deaf', inTurn({ first: pod, second: pod }));
    for (const step of ['first', 'second'])
      await tenant.report((await tenant.podOf('deaf', step)).metadata.name, 0);
    expect((await tenant.ended('deaf')).status).toMatchObject({ phase: 'Succeeded', progress: '2/2' });
    await controller.says(/workflow finished/);
    await until(async () => (await tenant.list('Pod', `${argo}/completed=true`)).length === 2);
  });

  test('does not clean up the pods of a retry that overtakes it', async () => {
    const { tenant, serve } = await apart();
    let retried = '';
    let isArmed = true;
    const beforeRequest = async ({ url = '' }: IncomingMessage) => {
      if (!isArmed || !url.includes('/pods?') || !url.includes('labelSelector')) return undefined;
      isArmed = false;
      await tenant.cli('retry again');
      retried = (await tenant.podOf('again', 'work')).metadata.name;
      return undefined;
    };
    await serve(await startRelay(cluster.kubeconfig, { beforeRequest }));
    const podGC = { strategy: 'OnWorkflowCompletion', deleteDelayDuration: '0s' };
    await tenant.submit('again', inTurn({ work: pod }, { podGC }));
    await tenant.report((await tenant.podOf('again', 'work')).metadata.name, 1);
    const name = await until(() => retried);
    // Time in which a clean-up that had missed the retry would act.
    await sleep(500);
    await tenant.report(name, 0);
    expect(await phaseOf(tenant, 'again')).toBe('Succeeded');
  });
});
