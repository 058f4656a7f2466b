import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startSandbox, type Sandbox } from '@belay/sandbox';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { until } from '../../harness/assertions.fixture.ts';
import { controllerForTest } from '../../harness/controller.fixture.ts';
import {
  argo,
  connectToCluster,
  createNamespace,
  kubeconfigWith,
  nodeOf,
  nodesOf,
  type TestCluster,
  type TestNamespace,
} from '../../harness/namespace.fixture.ts';
import { configMap, create, gate, pod, resourceStep, sequence } from '../../harness/specs.fixture.ts';

const seed = process.env.BELAY_CHAOS_SEED ?? '1';
const keys = mkdtempSync(join(tmpdir(), 'belay-keys-'));
let sandbox: Sandbox;
let cluster: TestCluster;

beforeAll(async () => {
  const request =
    'req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /O=system:masters/CN=controller';
  execFileSync('openssl', request.split(' '), { cwd: keys, stdio: 'ignore' });
  sandbox = await startSandbox({ apiServerFlags: [`--client-ca-file=${join(keys, 'cert')}`] });
  cluster = await connectToCluster(sandbox.kubeconfig, undefined);
  return async () => {
    cluster.client.close();
    await sandbox.stop();
    rmSync(keys, { recursive: true });
  };
});

const launch = (kubeconfig: string, ...flags: string[]) => controllerForTest(kubeconfig, flags);

test("a step does not get the rights of the controller's client certificate", async () => {
  const user = { 'client-certificate': join(keys, 'cert'), 'client-key': join(keys, 'key') };
  const ns = await createNamespace(cluster);
  await launch(kubeconfigWith(sandbox.kubeconfig, user), '--no-leader-election', '-n', ns.namespace);
  await ns.make('Secret', 'private');
  const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'private' } };
  const workflow = await ns.run(
    'reader',
    sequence({ allowed: create('made'), denied: resourceStep('get', secret) }),
  );
  expect(nodeOf(workflow, 'allowed').phase).toBe('Succeeded');
  expect(nodeOf(workflow, 'denied').message).toContain(
    `${ns.namespace}:default" cannot get resource "secrets"`,
  );
});

/** Records the UID of every object that ever appears, and finishes each pod as a kubelet would. */
function recordObjects(ns: TestNamespace) {
  const made = new Map<string, string>();
  const stop = new AbortController();
  const watching = ['ConfigMap', 'Pod'].map(async (kind) => {
    const options = { signal: stop.signal, metadataOnly: true };
    for await (const event of cluster.client.track(await ns.all(kind), options)) {
      for (const { metadata } of (event.type === 'listed' ? event.objects : [event.object]).map(Object)) {
        if (made.has(metadata.uid) || !metadata.name.startsWith('w')) continue;
        made.set(metadata.uid, metadata.name);
        if (kind === 'Pod') void ns.report(metadata.name, /^w\d*7-/.test(metadata.name) ? 1 : 0);
      }
    }
  });
  const ended = Promise.allSettled(watching);
  onTestFinished(async () => {
    stop.abort();
    await ended;
  });
  return made;
}

test(`200 workflows finish right through kills, new leaders and an outage (seed ${seed})`, async () => {
  const ns = await createNamespace(cluster);
  await ns.make('ConfigMap', 'door');
  const made = recordObjects(ns);
  const spec = sequence({
    generate: create('{{workflow.name}}-generated-'),
    borrow: create('{{workflow.name}}-borrowed'),
    // If `borrow` were ever repeated after this, its object would stay.
    return: resourceStep('delete', configMap('{{workflow.name}}-borrowed')),
    work: pod,
    wait: gate('door'),
  });
  let submitted = 0;
  /** Submits 20, and resolves when a share of their 60 objects, which the seed decides, has appeared. */
  const midWave = async () => {
    const names = Array.from({ length: 20 }, () => `w${submitted++}`);
    await Promise.all(names.map((name) => ns.submit(name, spec)));
    const share = createHash('sha256').update(`${seed}/${submitted}`).digest().readUInt32BE() % 55;
    await until(() => made.size > (submitted - 20) * 3 + share);
  };

  for (let kills = 0; kills < 6; kills++) {
    const alone = await launch(sandbox.kubeconfig, '--no-leader-election');
    await midWave();
    await alone.stop();
  }

  let leader = await launch(sandbox.kubeconfig);
  await leader.waitForLog(/"leading"/);
  for (const signal of ['SIGTERM', 'SIGKILL', 'SIGTERM'] as const) {
    const standby = await launch(sandbox.kubeconfig);
    await standby.waitForLog(/"standing by"/);
    await until(async () => (await standby.get('/readyz')).status === 200);
    expect([await standby.metric('belay_leader'), await standby.metric('belay_workflows_running')]).toEqual([
      0, 0,
    ]);
    await midWave();
    expect((await leader.stop(signal)).status).toBe(signal === 'SIGTERM' ? 0 : null);
    await standby.waitForLog(/"leading"/);
    leader = standby;
  }

  await (await launch(sandbox.kubeconfig)).waitForLog(/"standing by"/);
  await midWave();
  await sandbox.killApiServer();
  await sandbox.startApiServer();
  await ns.setGate('door', 'open');
  await until(async () => (await ns.list('Workflow', `${argo}/completed!=true`)).length === 0);

  const outcomes = (await ns.list('Workflow')).map((workflow) => {
    const steps = nodesOf(workflow).filter(({ type }) => type === 'Pod');
    const failures = steps.filter(({ phase }) => phase !== 'Succeeded').map(({ message }) => message);
    return [workflow.metadata.name, [workflow.status.phase, steps.length, ...failures].join(' ')];
  });
  const names = Array.from({ length: 200 }, (_, index) => `w${index}`);
  expect(Object.fromEntries(outcomes)).toEqual(
    Object.fromEntries(
      names.map((name) => [name, name.endsWith('7') ? 'Failed 4 main: Error (exit code 1)' : 'Succeeded 5']),
    ),
  );
  const stems = (found: Iterable<string>) =>
    [...found].map((name) => name.split('-', 2).join('-')).toSorted();
  expect(stems(await ns.names('ConfigMap'))).toEqual(
    stems(['door', ...names.map((name) => `${name}-generated`)]),
  );
  expect(stems(await ns.names('Pod'))).toEqual(stems(names.map((name) => `${name}-work`)));
  // What came and went while the watch was away is not seen.
  expect(stems(made.values())).toEqual([...new Set(stems(made.values()))]);
});
