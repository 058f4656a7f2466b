// The commands for the Workflows that a controller runs.
import { parseYaml } from '@belay/core';
import { beforeAll, expect, inject, test } from 'vitest';
import { belay, fileWith, startBelay, uniqueName } from '../../harness/belay.fixture.ts';
import { startController } from '../../harness/controller.ts';
import {
  argo,
  connectToCluster,
  createNamespace,
  type TestCluster,
} from '../../harness/namespace.fixture.ts';
import { configMap, create, gate, pause, resourceStep, sequence } from '../../harness/specs.fixture.ts';
import { instanceLabel } from '../../harness/workflow-cluster.ts';
import { completionsInBash } from './completion.fixture.ts';

const instanceId = uniqueName('cli');
let cluster: TestCluster;

beforeAll(async () => {
  cluster = await connectToCluster(inject('kubeconfig'), instanceId);
  const controller = await startController(cluster.kubeconfig, [
    `--instance-id=${instanceId}`,
    '--no-leader-election',
  ]);
  return async () => {
    cluster.client.close();
    await controller.shutDown();
  };
});

const manifest = (name: string, spec: object, metadata = {}) =>
  JSON.stringify({
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'Workflow',
    metadata: { name, ...metadata },
    spec,
  });

async function workspace() {
  const ns = await createNamespace(cluster);
  const { kubeconfig } = cluster;
  const words = (line: string) => [...line.split(' '), '-n', ns.namespace];
  return {
    ns,
    run: (line: string, stdin?: string) => belay(words(line), { kubeconfig, stdin }),
    start: (line: string, stdin?: string) => startBelay(words(line), { kubeconfig, stdin }),
  };
}

test('submit --watch and get show each unmet clause, and retry goes on from the failure', async () => {
  const { ns, run, start } = await workspace();
  await ns.make('ConfigMap', 'door', { data: { state: 'shut', keys: '1' } });
  const wait = resourceStep('get', configMap('door'), {
    successCondition: 'data.state == open, data.keys > 1',
    failureCondition: 'data.state == broken',
  });
  // The manifest's own instance id stays.
  const labels = { [instanceLabel]: instanceId };
  const watching = start(
    'submit - --watch',
    manifest('a', sequence({ make: create('made-'), enter: wait }), { labels }),
  );
  await watching.waitForLog(/enter: .*data.state.*shut.*data.keys/);
  expect((await run('get a')).stdout).toMatch(
    /^Status: +Running\n.*\n● main .*\n├─ ✔ make .*\n└─ ● enter .*\n +.*data.state.*shut.*data.keys/ms,
  );

  await ns.setGate('door', 'broken');
  expect(await watching.ended).toMatchObject({
    status: 1,
    stdout: 'workflow a submitted\n',
    stderr: expect.stringMatching(/Workflow a failed after .*\n {2}enter: .*broken/),
  });
  const failed = (await run('get a --status failed')).stdout;
  expect([failed.includes('✖ enter'), failed.includes('make')]).toEqual([true, false]);

  await ns.patch('ConfigMap', 'door', { data: { state: 'open', keys: '2' } });
  const retried = await run('retry workflow/a --wait -o json');
  expect([retried.status, retried.json().status.phase]).toEqual([0, 'Succeeded']);
  expect(await ns.names('ConfigMap')).toHaveLength(2);
  expect(await run('retry a')).toMatchObject({ status: 2, stderr: expect.stringContaining('succeeded') });
});

test('submit makes the Workflow that Argo makes of the same flags, and list has its order of columns', async () => {
  const { ns, run } = await workspace();
  const parameters = [{ name: 'a', value: 'old' }];
  await ns.make('WorkflowTemplate', 'base', {
    spec: sequence({ hold: pause }, { arguments: { parameters } }),
  });
  const file = fileWith('b: {x: [1, true]}\nc: on\nd: "007"\n', 'parameters.yaml');
  const flags = `submit --from workflowtemplate/base -p a=1,2=3 -f ${file} -l team=x,tier=y --entrypoint hold --serviceaccount default -o json`;
  const made = [JSON.parse(await ns.cli(flags)), (await run(`${flags} --instanceid ${instanceId}`)).json()];
  const [theirs, ours] = made.map(({ metadata: { generateName, labels }, spec }) => ({
    generateName,
    labels: Object.entries(labels).filter(([key]) => !key.startsWith(`${argo}/creator`)),
    spec: {
      ...spec,
      arguments: Object.fromEntries(spec.arguments.parameters.map(({ name, value }) => [name, value])),
    },
  }));
  expect(ours).toEqual(theirs);

  for (const { metadata } of made) await ns.reaches(metadata.name, metadata.name);
  const list = (line: string) => run(`list --instance-id ${instanceId} ${line}`);
  const [table, none, yaml, hint] = await Promise.all([
    list('--running -l team=x --since 1d'),
    list('--status Failed,error -o json'),
    list('--chunk-size 1 -o yaml'),
    run('list'),
  ]);
  expect(table.stdout).toMatch(
    /^NAME +STATUS +AGE +DURATION +PRIORITY +MESSAGE\n(base-\w+ +Running \(Suspended\) +\w+ +\w+ +0\n){2}$/,
  );
  expect(none.json()).toEqual([]);
  expect(parseYaml(yaml.stdout)[0]?.value).toEqual(expect.arrayContaining(await ns.list('Workflow')));
  expect(hint).toMatchObject({
    status: 0,
    stdout: '',
    stderr: expect.stringContaining(`--instance-id ${instanceId}`),
  });
});

test('nothing is created if any workflow is invalid, or in a dry run', async () => {
  const { ns, run } = await workspace();
  const good = manifest('good', sequence({ hold: pause }));
  const [bad, template, dry] = await Promise.all([
    run('submit -', `${good}\n---\n${manifest('bad', { entrypoint: 'none', templates: [] })}`),
    run('submit -', good.replace('"Workflow"', '"WorkflowTemplate"')),
    run('submit - --server-dry-run --generate-name other- -o name', good),
  ]);
  expect(bad).toMatchObject({ status: 2, stderr: expect.stringMatching(/^<stdin>:3:\d+: error/) });
  expect(template).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('--from workflowtemplate/good'),
  });
  expect(dry).toMatchObject({ status: 0, stdout: expect.stringMatching(/^other-\w{5}\n$/) });
  expect(await ns.names('Workflow')).toEqual([]);
});

test('resume ends only a suspension, and stop takes names or a selector', async () => {
  const { ns, run } = await workspace();
  await ns.make('ConfigMap', 'door', { data: { state: 'shut' } });
  const labels = { team: 'x' };
  await ns.submit('held', sequence({ hold: pause }), { labels });
  await ns.submit('busy', sequence({ enter: gate('door') }), { labels });
  await Promise.all([ns.reaches('held', 'hold'), ns.reaches('busy', 'enter')]);

  const [early, mistyped, resumed] = await Promise.all([
    run('resume busy'),
    run('stop busy bsuy'),
    run('resume held -w'),
  ]);
  expect(early).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('workflow busy: it is Running, and not suspended'),
  });
  expect([mistyped.status, (await ns.find('Workflow', 'busy')).spec.shutdown]).toEqual([1, undefined]);
  expect(resumed).toMatchObject({ status: 0, stdout: 'workflow held resumed\n' });

  const stopped = await run(`stop -l team=x --instance-id ${instanceId} --wait -o json`);
  expect(stopped.status).toBe(0);
  expect(stopped.json()).toMatchObject([
    { metadata: { name: 'busy' }, spec: { shutdown: 'Stop' }, status: { phase: 'Failed' } },
  ]);
});

test('a wait fails if it is interrupted or its workflow is deleted, and stops nothing', async () => {
  const { ns, start } = await workspace();
  await ns.submit('held', sequence({ hold: pause }));
  const [interrupted, orphaned] = [start('get held --watch'), start('get held --watch')];
  await Promise.all([interrupted, orphaned].map((each) => each.waitForLog(/hold: suspended/)));
  interrupted.signal('SIGINT');
  expect(await interrupted.ended).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('belay get --watch held'),
  });
  expect((await ns.find('Workflow', 'held')).spec.shutdown).toBeUndefined();
  await ns.remove('Workflow', 'held');
  expect(await orphaned.ended).toMatchObject({ status: 1, stderr: expect.stringContaining('deleted') });
});

test('run takes a lone WorkflowTemplate', async () => {
  const { ns, run } = await workspace();
  const spec = sequence(
    { make: create('{{workflow.parameters.name}}') },
    { arguments: { parameters: [{ name: 'name' }] } },
  );
  const result = await run(
    'run - -p name=made -o json',
    manifest('lone', spec).replace('"Workflow"', '"WorkflowTemplate"'),
  );
  expect(result.json()).toMatchObject({
    kind: 'Workflow',
    metadata: { generateName: 'lone-' },
    status: { phase: 'Succeeded' },
  });
  expect(await ns.names('ConfigMap')).toEqual(['made']);
});

test('bash completes the names in the cluster', async () => {
  const { ns } = await workspace();
  await ns.make('WorkflowTemplate', 'base', { spec: sequence({ hold: pause }) });
  await ns.submit('held', sequence({ hold: pause }));
  const lines = [
    `get -n ${ns.namespace} h`,
    `-n ${ns.namespace} submit --from w`,
    `list --namespace=${ns.namespace.slice(0, -1)}`,
  ];
  const { kubeconfig } = cluster;
  expect(await completionsInBash(lines, { kubeconfig })).toEqual([
    `get -n ${ns.namespace} held`,
    `-n ${ns.namespace} submit --from workflowtemplate/base`,
    `list --namespace=${ns.namespace}`,
  ]);
});
