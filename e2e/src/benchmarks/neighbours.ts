import { sleep, type JsonObject } from '@belay/core';
import { startController, type Controller } from '../harness/controller.ts';
import { greedySpecs, loopOf } from '../harness/greedy-specs.ts';
import { megabytesOf } from '../harness/process-tree.ts';
import { startWebhook, type Webhook, type WebhookFault } from '../harness/webhook.ts';
import {
  addTenant,
  completedLabel,
  forEachIndex,
  phaseLabel,
  prepareWorkflowCluster,
  workflowWith,
  type WorkflowCluster,
} from '../harness/workflow-cluster.ts';
import { timeOf, type BenchmarkContext } from './measure.ts';
import { figure, timeRatio, type Result } from './results.ts';
import { workflow } from './specs.ts';

interface Neighbour {
  readonly spec: JsonObject;
  /** This many of its workflows are kept unfinished. */
  readonly copies: number;
  readonly webhook?: Omit<WebhookFault, 'namespace'>;
  readonly quota?: string;
}

const pod = { container: { image: 'work', command: ['true'] } };
const nap = loopOf(1, { suspend: { duration: '1s' } });
const neighbours: Readonly<Record<string, Neighbour>> = {
  ...Object.fromEntries(Object.entries(greedySpecs).map(([title, spec]) => [title, { spec, copies: 1 }])),
  '300 pods whose webhook hangs': {
    spec: loopOf(100, pod),
    copies: 3,
    webhook: { does: 'hang', on: 'new pods' },
  },
  '200 workflows whose status webhook hangs': {
    spec: nap,
    copies: 200,
    webhook: { does: 'hang', on: 'status writes' },
  },
  '200 workflows whose status is refused': {
    spec: nap,
    copies: 200,
    webhook: { does: 'refuse', on: 'status writes' },
  },
  '500 workflows behind a stuck lock holder': {
    spec: { ...loopOf(1, { suspend: {} }), synchronization: { mutexes: [{ name: 'stuck' }] } },
    copies: 500,
  },
  '1,000 pods that wait for quota': { spec: loopOf(1000, pod), copies: 1, quota: 'pods=0' },
};

const [smallSize, samples, gap] = [5, 100, 100];

export async function* badNeighbours({ sandbox, folder }: BenchmarkContext): AsyncGenerator<Result> {
  using cluster = await prepareWorkflowCluster(sandbox.kubeconfig);
  using webhook = await startWebhook(folder);
  await using controller = await startController(cluster.kubeconfig, ['--leader-election-namespace=default']);
  await slowTime(cluster, 'warm');
  for (const [index, [title, neighbour]] of Object.entries(neighbours).entries()) {
    const alone = await slowTime(cluster, `alone-${index}`);
    const tenant = await addTenant(cluster, `neighbour-${index}`);
    const beside = await whileRunning(tenant, neighbour, webhook, () => slowTime(cluster, `beside-${index}`));
    yield timeRatio(`${smallSize} steps beside ${title}`, ['95th percentile', beside], ['alone', alone], {
      atMost: 2,
    });
    await untilIdle(controller);
  }
  yield figure("The controller's peak MB beside all those", megabytesOf(controller.child.pid).peak, {
    atMost: 512,
  });
  yield figure('Times that it lost its Lease', controller.log().split('no longer leading').length - 1, {
    atMost: 0,
  });
}

/** The 95th percentile of small workflows that run one after another, from the create to the watch's report of the end. */
async function slowTime({ client, workflows }: WorkflowCluster, prefix: string): Promise<number> {
  const labels = { batch: prefix };
  const events = client.track(workflows, {
    labelSelector: `batch=${prefix},${completedLabel}=true`,
    metadataOnly: true,
  });
  await events.next();
  const runOne = async (name: string): Promise<void> => {
    const [{ value }] = await Promise.all([
      events.next(),
      client.create(workflows, workflow(name, { size: smallSize, labels })),
    ]);
    const { metadata } = value.type === 'changed' ? value.object : { metadata: undefined };
    if (metadata?.name !== name || metadata.labels?.[phaseLabel] !== 'Succeeded')
      throw new Error(`${name} did not succeed`);
  };
  const times: number[] = [];
  for (let index = 0; index < samples; index++, await sleep(gap))
    times.push(await timeOf(() => runOne(`${prefix}-${index}`)));
  await events.throw(new Error('no longer needed')).catch(() => {});
  return times.toSorted((a, b) => a - b)[Math.ceil(samples * 0.95) - 1] ?? NaN;
}

/** Keeps the neighbour at work for as long as `measure` takes, and replaces each of its workflows that ends. */
async function whileRunning<T>(
  { client, workflows, kubectl }: WorkflowCluster,
  { spec, copies, webhook: fault, quota }: Neighbour,
  webhook: Webhook,
  measure: () => Promise<T>,
): Promise<T> {
  const { namespace = '' } = workflows;
  await using _fault = fault && (await webhook.install(client, { ...fault, namespace }));
  if (quota) await kubectl(`-n ${namespace} create quota full --hard=${quota}`);
  // The API server takes a moment to apply either.
  await sleep(2000);
  let made = 0;
  const submit = (): Promise<unknown> => client.create(workflows, workflowWith(`greedy-${made++}`, spec));
  await forEachIndex(copies, submit);
  const stop = new AbortController();
  const replaceEnded = async (): Promise<never> => {
    const options = { labelSelector: `${completedLabel}=true`, metadataOnly: true, signal: stop.signal };
    for await (const event of client.track(workflows, options)) {
      if (event.type !== 'changed') continue;
      if (fault || quota) throw new Error(`${namespace} was not held up`);
      await client.delete(
        { ...workflows, name: event.object.metadata.name ?? '' },
        {},
        { metadataOnly: true },
      );
      await submit();
    }
    throw new Error('the watch ended');
  };
  try {
    return await Promise.race([measure(), replaceEnded()]);
  } finally {
    stop.abort();
    await kubectl(`delete --raw /apis/argoproj.io/v1alpha1/namespaces/${namespace}/workflows`);
  }
}

async function untilIdle(controller: Controller): Promise<void> {
  while ((await controller.metric('belay_workflows_running')) > 0) await sleep(500);
}
