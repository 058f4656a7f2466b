import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startSandbox, type Sandbox } from '@belay/sandbox';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { launchController } from '../../harness/controller.ts';
import { act, configMap, create, gate, inTurn, pod } from './specs.fixture.ts';
import {
  argo,
  connect,
  kubeconfigWith,
  nodeOf,
  nodesOf,
  tenantOf,
  until,
  type Cluster,
  type Tenant,
} from './tenant.fixture.ts';

const seed = process.env.BELAY_CHAOS_SEED ?? '1';
const keys = mkdtempSync(join(tmpdir(), 'belay-keys-'));
let sandbox: Sandbox;
let cluster: Cluster;

beforeAll(async () => {
  const request =
    'req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /O=system:masters/CN=controller';
  execFileSync('openssl', request.split(' '), { cwd: keys, stdio: 'ignore' });
  sandbox = await startSandbox({ apiServerFlags: [`--client-ca-file=${join(keys, 'cert')}`] });
  cluster = await connect(sandbox.kubeconfig, undefined);
  return async () => {
    cluster.client.close();
    await sandbox.stop();
    rmSync(keys, { recursive: true });
  };
});

async function launch(kubeconfig: string, ...flags: string[]) {
  const controller = await launchController(kubeconfig, flags);
  onTestFinished(async () => {
    await controller.stop();
  });
  return controller;
}

test("a step does not get the rights of the controller's client certificate", async () => {
  const user = { 'client-certificate': join(keys, 'cert'), 'client-key': join(keys, 'key') };
  const tenant = await tenantOf(cluster);
  await launch(kubeconfigWith(sandbox.kubeconfig, user), '--no-leader-election', '-n', tenant.namespace);
  await tenant.make('Secret', 'private');
  const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'private' } };
  const workflow = await tenant.run(
    'reader',
    inTurn({ allowed: create('made'), denied: act('get', secret) }),
  );
  expect(nodeOf(workflow, 'allowed').phase).toBe('Succeeded');
  expect(nodeOf(workflow, 'denied').message).toContain(
    `${tenant.namespace}:default" cannot get resource "secrets"`,
  );
});

/** Notes the UID of every object that ever appears, and plays the kubelet. */
function witness(tenant: Tenant) {
  const made = new Map<string, string>();
  const stop = new AbortController();
  const watching = ['ConfigMap', 'Pod'].map(async (kind) => {
    const options = { signal: stop.signal, metadataOnly: true };
    for await (const news of cluster.client.track(await tenant.all(kind), options)) {
      for (const { metadata } of (news.type === 'listed' ? news.objects : [news.object]).map(Object)) {
        if (made.has(metadata.uid) || !metadata.name.startsWith('w')) continue;
        made.set(metadata.uid, metadata.name);
        if (kind === 'Pod') void tenant.report(metadata.name, /^w\d*7-/.test(metadata.name) ? 1 : 0);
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
  const tenant = await tenantOf(cluster);
  await tenant.make('ConfigMap', 'door');
  const made = witness(tenant);
  const spec = inTurn({
    generate: create('{{workflow.name}}-generated-'),
    borrow: create('{{workflow.name}}-borrowed'),
    // If `borrow` were ever repeated after this, its object would stay.
    return: act('delete', configMap('{{workflow.name}}-borrowed')),
    work: pod,
    wait: gate('door'),
  });
  let submitted = 0;
  /** Submits 20, and resolves when a share of their 60 objects, which the seed decides, has appeared. */
  const midWave = async () => {
    const names = Array.from({ length: 20 }, () => `w${submitted++}`);
    await Promise.all(names.map((name) => tenant.submit(name, spec)));
    const share = createHash('sha256').update(`${seed}/${submitted}`).digest().readUInt32BE() % 55;
    await until(() => made.size > (submitted - 20) * 3 + share);
  };

  for (let kills = 0; kills < 6; kills++) {
    const alone = await launch(sandbox.kubeconfig, '--no-leader-election');
    await midWave();
    await alone.stop();
  }

  let leader = await launch(sandbox.kubeconfig);
  await leader.says(/"leading"/);
  for (const signal of ['SIGTERM', 'SIGKILL', 'SIGTERM'] as const) {
    const standby = await launch(sandbox.kubeconfig);
    await standby.says(/"standing by"/);
    await until(async () => (await standby.ask('/readyz')).status === 200);
    expect([await standby.metric('belay_leader'), await standby.metric('belay_workflows_running')]).toEqual([
      0, 0,
    ]);
    await midWave();
    expect((await leader.stop(signal)).status).toBe(signal === 'SIGTERM' ? 0 : null);
    await standby.says(/"leading"/);
    leader = standby;
  }

  await (await launch(sandbox.kubeconfig)).says(/"standing by"/);
  await midWave();
  await sandbox.killApiServer();
  await sandbox.startApiServer();
  await tenant.setGate('door', 'open');
  await until(async () => (await tenant.list('Workflow', `${argo}/completed!=true`)).length === 0);

  const outcomes = (await tenant.list('Workflow')).map((workflow) => {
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
  expect(stems(await tenant.names('ConfigMap'))).toEqual(
    stems(['door', ...names.map((name) => `${name}-generated`)]),
  );
  expect(stems(await tenant.names('Pod'))).toEqual(stems(names.map((name) => `${name}-work`)));
  // What came and went while the watch was away is not seen.
  expect(stems(made.values())).toEqual([...new Set(stems(made.values()))]);
});
