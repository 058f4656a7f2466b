// The programs of the last release begin each piece of work, and today's finish it.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, inject, test } from 'vitest';
import { eventually, expectExit, until } from '../../harness/assertions.fixture.ts';
import { start } from '../../harness/belay.fixture.ts';
import { startController } from '../../harness/controller.ts';
import { helmEnvironment } from '../../harness/helm.ts';
import { nodeOf } from '../../harness/namespace.fixture.ts';
import { busyboxImage } from '../../harness/node/cluster.ts';
import { executorImage } from '../../harness/node/executor-image.ts';
import { launcher } from '../../harness/paths.ts';
import { fingerprints } from '../../harness/pki.fixture.ts';
import { signalProgram } from '../../harness/process-tree.ts';
import { configMap, resourceStep, sequence } from '../../harness/specs.fixture.ts';
import { workflowWith } from '../../harness/workflow-cluster.ts';
import { certWorkspace } from '../certs/workspace.fixture.ts';
import { releasedExecutorImage, startReleasedCluster } from './cluster.fixture.ts';
import { buildRelease } from './released.fixture.ts';

const built = await buildRelease();
const oldCli = join(built, 'cli/bin/belay.js');
const oldController = join(built, 'controller/bin/belay-controller.js');
// The rotation needs no node, so it does not wait for this.
const started = startReleasedCluster(built);
afterAll(async () => (await started).stop());

/** Pods are slow to start on a busy machine. */
const soon = (check: () => unknown) => eventually(check, { timeout: 200_000, interval: 300 });

/** Reports to the receiver, which holds it up. Its file is too large for a termination message. */
const wrapped = (url: string) => ({
  container: {
    image: busyboxImage,
    command: ['sh', '-ec', `wget -qO- ${url}/held/wrapped; seq 3000 >/tmp/numbers`],
  },
  outputs: { parameters: [{ name: 'numbers', valueFrom: { path: '/tmp/numbers' } }] },
});

/** A wrapped step that reports what it was given of `wrapped`'s outputs. */
const reader = (url: string) => ({
  container: {
    image: busyboxImage,
    command: ['sh', '-ec', `wget -qO /tmp/answer ${url}/read/$0/$(echo $1 | wc -w)`],
    args: ['{{inputs.parameters.result}}', '{{inputs.parameters.numbers}}'],
  },
  inputs: { parameters: [{ name: 'result' }, { name: 'numbers' }] },
  outputs: { parameters: [{ name: 'answer', valueFrom: { path: '/tmp/answer' } }] },
});

function wrappedThenReader(url: string, before = {}, fields = {}) {
  const spec = Object(sequence({ ...before, wrapped: { ...wrapped(url), ...fields }, reader: reader(url) }));
  const parameters = [
    { name: 'result', value: '{{steps.wrapped.outputs.result}}' },
    { name: 'numbers', value: '{{steps.wrapped.outputs.parameters.numbers}}' },
  ];
  spec.templates[0].steps.at(-1)[0].arguments = { parameters };
  return spec;
}

test.concurrent("today's controller takes over waits, locks and running pods", async (context) => {
  const { expect } = context;
  const { node, api, receiver, ledger } = await started;
  const { url, arrived, release } = await receiver(context);
  const { append, appendAndWait, entries, open } = await ledger('controller');
  const mutex = { synchronization: { mutexes: [{ name: 'deploy' }] } };
  const semaphore = {
    synchronization: { semaphores: [{ configMapKeyRef: { name: 'limits', key: 'pods' } }] },
  };
  const inPod = { volumes: [{ name: 'scratch', emptyDir: {} }] };
  const made = { ...configMap('made-'), metadata: { generateName: 'made-', labels: { made: 'once' } } };
  const holders = {
    holder: sequence(
      { before: append('before'), wait: appendAndWait('wait'), after: append('after') },
      mutex,
    ),
    creator: sequence({ wait: resourceStep('create', made, { successCondition: 'data.state == open' }) }),
    executor: sequence({ wait: { ...appendAndWait('executor'), ...inPod } }),
    drained: sequence({ wait: { ...appendAndWait('drained'), ...inPod } }),
    wrapped: wrappedThenReader(url, {}, semaphore),
  };
  const waiters = {
    'mutex-waiter': sequence({ it: append('mutex-waiter') }, mutex),
    'semaphore-waiter': sequence({ it: { ...append('semaphore-waiter'), ...semaphore } }),
  };
  const submit = async (specs: object) => {
    for (const [name, spec] of Object.entries(specs)) await api.create('Workflow', workflowWith(name, spec));
  };
  const stored = (name: string) => api.get('Workflow', name);
  const expectSuccess = async (name: string) => {
    await until(async () => (await stored(name)).status?.finishedAt);
    const { status } = await stored(name);
    expect(status.phase, JSON.stringify(status)).toBe('Succeeded');
  };
  const podOf = async (name: string) => (await api.list('Pod', `workflows.argoproj.io/workflow=${name}`))[0];

  const old = node.start([
    process.execPath,
    oldController,
    '--port=0',
    `--executor-image=${releasedExecutorImage}`,
  ]);
  await old.waitForLog(/"leading"/);
  await api.create('ConfigMap', configMap('limits', { pods: '1' }));
  await submit(holders);
  for (const name of ['holder', 'creator', 'executor', 'drained'])
    await soon(async () => expect(nodeOf(await stored(name), 'wait')?.message).toMatch(/== open/));
  await soon(() => expect(arrived).toEqual(['/held/wrapped']));
  await submit(waiters);
  for (const name of Object.keys(waiters))
    await soon(async () =>
      expect(JSON.stringify((await stored(name)).status)).toMatch(/Waiting for .* lock/i),
    );
  const begun = await entries();
  expect(begun.toSorted()).toEqual(['before', 'drained', 'executor', 'wait']);
  const pods = [await podOf('wrapped'), await podOf('executor')];

  // As in a rolling update, the new replica stands by until the old one gives up the Lease.
  await using current = await startController(
    node.kubeconfig,
    [`--executor-image=${executorImage}`],
    node.start,
  );
  await current.waitForLog(/"standing by"/);
  signalProgram(old, 'SIGTERM');
  await expectExit(0, old.ended);
  await current.waitForLog(/"leading"/);

  await api.remove('Pod', (await podOf('drained')).metadata.name);
  await soon(async () =>
    expect(await podOf('drained')).toMatchObject({
      spec: { containers: [{ image: executorImage }] },
      status: { phase: 'Running' },
    }),
  );
  await submit({ later: sequence({ it: append('later') }) });
  await expectSuccess('later');
  expect(await entries(), 'no waiter has been given a lock that is held').toEqual([...begun, 'later']);

  release();
  await open();
  const [{ metadata }] = await api.list('ConfigMap', 'made=once');
  await api.patch('ConfigMap', metadata.name, { data: { state: 'open' } });
  for (const name of Object.keys({ ...holders, ...waiters })) await expectSuccess(name);

  const finished = (await entries()).slice(begun.length + 1);
  expect(finished.toSorted()).toEqual(['after', 'mutex-waiter', 'semaphore-waiter']);
  expect(finished.indexOf('after')).toBeLessThan(finished.indexOf('mutex-waiter'));
  expect(arrived).toEqual(['/held/wrapped', '/read/answer/3000']);
  expect(await api.list('ConfigMap', 'made=once')).toHaveLength(1);
  for (const { metadata: was } of pods) expect((await api.get('Pod', was.name)).metadata.uid).toBe(was.uid);
  await current.shutDown();
});

test.concurrent("today's belay run continues from the state file of one that was killed", async (context) => {
  const { expect } = context;
  const { node, receiver, ledger } = await started;
  const { url, arrived, release } = await receiver(context);
  const { appendAndWait, entries, open } = await ledger('run');
  const spec = wrappedThenReader(url, { post: { http: { method: 'POST', url: `${url}/post` } } });
  spec.templates.push({ name: 'wait', ...appendAndWait('wait') });
  spec.templates[0].steps[1].push({ name: 'wait', template: 'wait' });
  const file = join(node.folder, 'workflow.json');
  writeFileSync(file, JSON.stringify(workflowWith('killed', spec)));
  const run = (image: string) => ['run', file, `--state=${file}.state`, `--executor-image=${image}`];

  const old = node.start([process.execPath, oldCli, ...run(releasedExecutorImage)]);
  await old.waitForLog(/== open/);
  await soon(() => expect(arrived).toContain('/held/wrapped'));
  signalProgram(old, 'SIGKILL');
  await old.ended;

  const resumed = node.start([process.execPath, launcher, ...run(executorImage)]);
  await resumed.waitForLog(/Continuing workflow/);
  release();
  await open();
  await expectExit(0, resumed.ended);
  expect(arrived).toEqual(['/post', '/held/wrapped', '/read/answer/3000']);
  expect(await entries()).toEqual(['wait']);
});

test.concurrent("today's belay finishes the replacement of an authority that was killed halfway", async (context) => {
  const { expect } = context;
  const workspace = await certWorkspace(context);
  const [ca, tls] = [await workspace.authority('ca'), await workspace.leaf('web')];
  const server = await workspace.serve(tls);
  const hook = ['sh', '-c', 'echo "$BELAY_PHASE" >>hooks.log'];
  workspace.write('values.json', JSON.stringify({ ca: ca.crt, tls }));
  workspace.plan({ leaf: { servedAt: [server.address] }, hooks: { trust: hook, issue: hook, finish: hook } });
  const { folder: cwd } = workspace;
  const launch = { kubeconfig: inject('kubeconfig'), cwd, env: await helmEnvironment(4, cwd) };
  const startOld = (line: string) => start(process.execPath, [oldCli, ...line.split(' ')], launch);
  const rotate = 'certs rotate --plan plan.yaml --ca ca --yes';

  await expectExit(0, startOld('upgrade --plan plan.yaml').ended);
  const old = startOld(rotate);
  await old.waitForLog(/does not serve the new certificate web/);
  old.signal('SIGKILL');
  await old.ended;
  const halfway = await workspace.live();
  expect(fingerprints(halfway.ca)).toHaveLength(2);

  server.present(halfway);
  expect((await workspace.succeed(`${rotate} -o json`)).json().resumed).toBe(true);
  await workspace.succeed(`${rotate} --finish`);
  await workspace.succeed('upgrade --plan plan.yaml');
  const live = await workspace.live();
  expect(live).toMatchObject({ crt: halfway.crt, key: halfway.key });
  expect(fingerprints(live.ca)).toEqual(
    fingerprints(halfway.ca).filter((one) => one !== fingerprints(ca.crt)[0]),
  );
  await workspace.verify(live.crt, live.ca);
  expect(workspace.read('hooks.log')).toBe('trust\nissue\nfinish\n');
  // One revision for the install and one for each phase. The bundle changes twice, and the leaf once.
  expect(await workspace.revisions()).toBe(4);
  expect(await workspace.restarts()).toEqual({
    verifier: 2,
    listed: 2,
    presenter: 1,
    checksummed: 1,
    bystander: 0,
  });
});
