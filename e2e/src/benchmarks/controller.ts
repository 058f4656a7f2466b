import { sleep } from '@belay/core';
import { startController } from '../harness/controller.ts';
import { prepareWorkflowCluster, runToEnd, type WorkflowCluster } from '../harness/workflow-cluster.ts';
import { bareChain } from './bare-client.ts';
import { medians, type BenchmarkContext } from './measure.ts';
import { figure, timeDifference, timeRatio, type Result } from './results.ts';
import { writesSoFar } from './server-metrics.ts';
import { creating, workflow } from './specs.ts';

const size = 50;

export async function* controller({ sandbox }: BenchmarkContext): AsyncGenerator<Result> {
  using cluster = await prepareWorkflowCluster(sandbox.kubeconfig);
  await using _controller = await startController(cluster.kubeconfig);
  yield* sequence(cluster);
  yield await reaction(cluster);
}

async function* sequence(cluster: WorkflowCluster): AsyncGenerator<Result> {
  const { client, workflows } = cluster;
  let made = 0;
  const ours = (): Promise<void> => runToEnd(cluster, workflow(`run-${made++}`, { size }));
  await ours();

  const model = await client.get({ ...workflows, name: 'run-0' });
  const bare = (): Promise<void> => bareChain(cluster, `bare-${made++}`, model);
  await bare();
  const [slow = NaN, fast = NaN] = await medians(7, ours, bare);
  yield timeRatio(`${size} sequential resource steps`, ['controller', slow], ['bare client', fast], {
    atMost: 2,
  });

  const before = await writesSoFar(client);
  await ours();
  await sleep(500);
  yield figure('API writes a step', ((await writesSoFar(client)) - before) / size, { atMost: 3 });
}

/** From sending the write that makes a condition true to seeing the next step's object. */
async function reaction(cluster: WorkflowCluster): Promise<Result> {
  const { client, configMaps } = cluster;
  const appeared = new Map<string | undefined, number>();
  const stop = new AbortController();
  const watching = (async () => {
    for await (const event of client.track(configMaps, { signal: stop.signal, metadataOnly: true })) {
      const name = event.type === 'changed' ? event.object.metadata.name : undefined;
      if (!appeared.has(name)) appeared.set(name, performance.now());
    }
  })().catch(() => {});
  await sleep(500);

  const finished = runToEnd(cluster, workflow('gated', { size: size + 1, step: creating('waiting') }));
  const sentAt: number[] = [];
  for (let index = 0; index <= size; index++) {
    while (!appeared.has(`gated-${index}`)) await Promise.race([sleep(5), finished]);
    // Spread over the moments before, during and after the step's progress is stored.
    await sleep((index * 37) % 400);
    sentAt.push(performance.now());
    await client.patch({ ...configMaps, name: `gated-${index}` }, 'merge', { data: { state: 'ready' } });
  }
  await finished;
  stop.abort();
  await watching;
  const delays = sentAt.slice(0, size).map((at, index) => (appeared.get(`gated-${index + 1}`) ?? NaN) - at);
  const p95 = delays.toSorted((a, b) => a - b)[Math.ceil(size * 0.95) - 1] ?? NaN;
  const title = 'The 95th percentile of the reaction to a condition';
  return timeDifference(title, ['next step at', p95], ['true at', 0], { atMost: 0.1 });
}
