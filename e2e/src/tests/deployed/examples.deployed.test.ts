import { symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { describe, inject, test, type TestContext } from 'vitest';
import { configMap, scratchFolder } from '../../harness/belay.fixture.ts';
import { bash, outputOf, startCommand } from '../../harness/command.ts';
import { busyboxImage } from '../../harness/node/cluster.ts';
import { root } from '../../harness/paths.ts';
import { installed } from '../../harness/programs.ts';
import { instanceLabel } from '../../harness/workflow-cluster.ts';
import { adapted, example, fieldsOf } from '../docs/page.fixture.ts';
import {
  kubectl,
  messagesOf,
  nodesOf,
  polling,
  rule,
  withRunnerAccount,
  workflow,
} from './namespace.fixture.ts';

const provision = workflow([
  { name: 'note', resource: { action: 'create', manifest: configMap({ name: 'provisioned' }) } },
]);

/** A namespace that admits any pod, and a shell beside the node, in a folder with `provision.yaml` and the chart. */
async function namespaceWithShell({ onTestFinished }: TestContext, namespace: string) {
  const { execPrefix, helm } = inject('deployed');
  const folder = scratchFolder({ onTestFinished });
  writeFileSync(join(folder, 'provision.yaml'), JSON.stringify(provision));
  symlinkSync(join(root, 'apps'), join(folder, 'apps'));
  const programs = [await installed('kubectl'), await installed('argo')].map((path) => dirname(path));
  const PATH = [...programs, join(root, 'node_modules/.bin'), helm[4].PATH].join(delimiter);
  const env = { ...helm[4], PATH, FOLDER: folder, ARGO_SERVER: undefined, ARGO_NAMESPACE: undefined };
  const run = (script: string) =>
    outputOf(
      startCommand([...execPrefix, ...bash(`cd "$FOLDER"; export KUBECONFIG=$PWD/kubeconfig\n${script}`)], {
        env,
      }),
    );
  writeFileSync(join(folder, 'kubeconfig'), await kubectl('config view --raw'));
  await run(
    `kubectl create namespace ${namespace}; kubectl config set-context --current --namespace=${namespace}`,
  );
  return { ...(await withRunnerAccount(namespace, [rule('*', '*', '*')])), run };
}

describe.concurrent('the example of', () => {
  test('the API submits through a forwarded port', async (context) => {
    const { expect } = context;
    const { run, get } = await namespaceWithShell(context, 'payments');
    await run(`
      kubectl create serviceaccount deployer
      kubectl create rolebinding deployer --role=runner --serviceaccount=payments:deployer
      trap 'kill $!' EXIT
      # A reader is slower than the port is to open.
      argo() { until (: </dev/tcp/127.0.0.1/2746); do kill -0 $!; sleep 0.1; done; command argo "$@"; }
      ${example('docs/api.md', 'port-forward')}`);
    expect((await get('workflows')).items).toMatchObject([
      {
        metadata: { labels: { 'workflows.argoproj.io/creator': expect.stringContaining('deployer') } },
        status: { phase: 'Succeeded' },
      },
    ]);
  });

  test('a controller beside another runs what is submitted with its instance id', async (context) => {
    const { expect } = context;
    const { run, get, succeeded } = await namespaceWithShell(context, 'moving');
    await run(
      adapted(example('docs/migrate.md', 'helm install'), {
        'install belay': 'install beside',
      }),
    );
    const [{ metadata }] = (await get('workflows')).items;
    expect((await succeeded(metadata.name)).metadata.labels[instanceLabel]).toBe('belay');
  });

  test('a resource step waits for its Job, and names it', async (context) => {
    const { expect } = context;
    const { get, submit, succeeded } = await namespaceWithShell(context, 'job');
    const step = fieldsOf(example('docs/resource-step.md', 'kind: Job'));
    const [node] = nodesOf(await succeeded(await submit(workflow([step]))));
    const [{ metadata, status }] = (await get('jobs')).items;
    expect(status.succeeded).toBe(1);
    expect(node).toMatchObject({ outputs: { parameters: [{ name: 'job', value: metadata.name }] } });
  });

  test('belay wait, and those of conditions, judge real workloads', async (context) => {
    const { expect } = context;
    const { run, get, submit, succeeded, ended } = await namespaceWithShell(context, 'workloads');
    await run(`
      kubectl create deployment web --image=${busyboxImage}
      kubectl create job migrate --image=${busyboxImage} -- true
      kubectl run broken --image=${busyboxImage} --restart=Never -- false
      ${example('docs/cli.md', 'belay wait')}`);
    const [pod] = (await get('pods -l app=web')).items;
    const judge = (conditions: string, ...flags: string[]) =>
      submit(workflow([{ name: 'judge', resource: { action: 'get', flags, ...fieldsOf(conditions) } }]));
    const selectors = example('docs/conditions.md', 'failureCondition:');
    await succeeded(await judge(example('docs/conditions.md', 'cel:'), 'deployment', 'web'));
    await succeeded(await judge(selectors, 'pod', pod.metadata.name));
    expect(messagesOf(await ended(await judge(selectors, 'pod', 'broken')))).toMatch(
      /failure condition.*Failed/,
    );
  });

  test('a CronWorkflow runs, and with that of its expressions skips a second time, and stops', async (context) => {
    const { expect } = context;
    const { get, submit, succeeded } = await namespaceWithShell(context, 'cron');
    const patch = (fields: object) =>
      kubectl([
        '--namespace=cron',
        'patch',
        'cronworkflow/nightly',
        '--type=merge',
        '-p',
        JSON.stringify(fields),
      ]);
    const cron = () => get('cronworkflow/nightly');
    await submit(fieldsOf(example('docs/cron.md', 'kind: CronWorkflow')));
    await expect.poll(async () => (await cron()).status?.phase, polling).toBe('Active');
    expect((await cron()).status.conditions ?? []).toEqual([]);

    // So that no time is skipped but for `when`.
    const often = { schedules: ['@every 1s'], concurrencyPolicy: 'Allow' };
    await patch({ spec: { ...often, ...fieldsOf(example('docs/cron.md', 'stopStrategy:')) } });
    const hasPassedAnotherTime = async () => {
      const { metadata, status } = await cron();
      const [settled] = metadata.annotations['belay/cron-cursor'].split(' ');
      return Date.parse(settled) > Date.parse(status.lastScheduledTime);
    };
    await expect.poll(hasPassedAnotherTime, polling).toBe(true);
    const { items } = await get('workflows');
    expect(items).toHaveLength(1);
    await succeeded(items[0].metadata.name);
    await expect.poll(async () => (await cron()).status.succeeded, polling).toBe(1);
    expect((await cron()).status.conditions ?? []).toEqual([]);
    await patch({ status: { failed: 3 } });
    await expect.poll(async () => (await cron()).status.phase, polling).toBe('Stopped');
  });
});
