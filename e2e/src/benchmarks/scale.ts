import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { sleep, stringifyJson } from '@belay/core';
import { isRunning, outputOf } from '../harness/command.ts';
import { startController } from '../harness/controller.ts';
import { megabytesOf } from '../harness/process-tree.ts';
import {
  completedLabel,
  forEachIndex,
  phaseLabel,
  prepareWorkflowCluster,
  runToEnd,
  type WorkflowCluster,
} from '../harness/workflow-cluster.ts';
import { bareChain } from './bare-client.ts';
import { medianOf, medians, startBelay, timeOf, type BenchmarkContext } from './measure.ts';
import { figure, ratio, type Result } from './results.ts';
import { configMapWatches, readsSoFar, workflowLists, writesSoFar } from './server-metrics.ts';
import { creating, finishedWorkflow, workflow } from './specs.ts';

/** Resolves to how many succeeded, once `count` workflows have ended. */
async function successesAmong(
  { client, workflows }: WorkflowCluster,
  count: number,
  ...selectors: string[]
): Promise<number> {
  const phases = new Map<string | undefined, string | undefined>();
  const options = {
    labelSelector: [`${completedLabel}=true`, ...selectors].join(),
    metadataOnly: true,
    signal: AbortSignal.timeout(900_000),
  };
  for await (const event of client.track(workflows, options)) {
    for (const object of event.type === 'listed' ? event.objects : [event.object])
      phases.set(object.metadata.name, object.metadata.labels?.[phaseLabel]);
    if (phases.size >= count) break;
  }
  return [...phases.values()].filter((phase) => phase === 'Succeeded').length;
}

export async function* burst({ sandbox }: BenchmarkContext): AsyncGenerator<Result> {
  const [count, rounds] = [1000, 5];
  using cluster = await prepareWorkflowCluster(sandbox.kubeconfig);
  await using _controller = await startController(cluster.kubeconfig);
  const { client, workflows, configMaps } = cluster;
  await runToEnd(cluster, workflow('model', { size: 3 }));
  const model = await client.get({ ...workflows, name: 'model' });
  await client.delete({ ...workflows, name: 'model' });
  const rateOf = async (work: () => Promise<unknown>): Promise<number> => {
    const before = await writesSoFar(client);
    const milliseconds = await timeOf(work);
    return (((await writesSoFar(client)) - before) * 1000) / milliseconds;
  };

  const ours: number[] = [];
  const bare: number[] = [];
  let succeeded = 0;
  for (let round = 1; round <= rounds; round++) {
    const imitate = (index: number): Promise<void> => bareChain(cluster, `bare-${round}-${index}`, model);
    bare.push(await rateOf(() => forEachIndex(count, imitate)));
    const submit = (index: number): Promise<unknown> =>
      client.create(
        workflows,
        workflow(`burst-${round}-${index}`, { size: 3, labels: { round: `${round}` } }),
      );
    const runAll = async (): Promise<void> => {
      const ended = successesAmong(cluster, count, `round=${round}`);
      succeeded += (await Promise.all([ended, forEachIndex(count, submit)]))[0];
    };
    ours.push(await rateOf(runAll));
  }
  const { items } = await client.list(configMaps, { metadataOnly: true });
  const made = items.filter(({ metadata }) => metadata.name?.startsWith('burst-')).length;
  const title = 'Writes a second of 1,000 three-step workflows at once, against bare requests';
  yield ratio(title, medianOf(ours), medianOf(bare), { atLeast: 0.7 });
  const wrong = rounds * count - succeeded + Math.abs(3 * rounds * count - made);
  yield figure('Those that failed, and objects too many or too few', wrong, { atMost: 0 });
}

export const waitsOfMany = (context: BenchmarkContext): AsyncGenerator<Result> => waits(context, 5000, 1);
export const waitsOfFew = (context: BenchmarkContext): AsyncGenerator<Result> => waits(context, 10, 500);

async function* waits({ sandbox }: BenchmarkContext, count: number, size: number): AsyncGenerator<Result> {
  using cluster = await prepareWorkflowCluster(sandbox.kubeconfig);
  const { client, workflows, configMaps } = cluster;
  // The control plane lists a new kind once, within half a minute. That must not count as a read of Belay's.
  while ((await workflowLists(client)) === 0) await sleep(1000);
  await using controller = await startController(cluster.kubeconfig);
  const watches = await configMapWatches(client);
  const shape = { size, atOnce: true, step: creating('waiting') };
  await forEachIndex(count, (index) => client.create(workflows, workflow(`wait-${index}`, shape)));
  for (let [before, now] = [-1, 0]; now !== before; [before, now] = [now, await writesSoFar(client)])
    await sleep(5000);

  const reads = await readsSoFar(client);
  await sleep(40_000);
  const title = `With ${count} × ${size} waits`;
  yield figure(`${title}, reads in 40 s`, (await readsSoFar(client)) - reads, { atMost: 0 });
  yield figure(`${title}, watches`, (await configMapWatches(client)) - watches, { atMost: 1 });
  yield figure(`${title}, MB while they wait`, megabytesOf(controller.child.pid).now, { atMost: 300 });

  await forEachIndex(count * size, (index) => {
    const name = `wait-${Math.floor(index / size)}-${index % size}`;
    return client.patch({ ...configMaps, name }, 'merge', { data: { state: 'ready' } });
  });
  const failed = count - (await successesAmong(cluster, count));
  yield figure(`${title}, workflows that then failed`, failed, { atMost: 0 });
  const { peak } = megabytesOf(controller.child.pid);
  yield figure(`${title}, MB at the peak, from their start to their end`, peak, { atMost: 300 });
}

/** Milliseconds, and megabytes of resident memory. */
type Usage = Readonly<Record<'time' | 'peak', number>>;

export async function* fanOut(context: BenchmarkContext): AsyncGenerator<Result> {
  using cluster = await prepareWorkflowCluster(context.sandbox.kubeconfig);
  const inController = async (size: number): Promise<Usage> => {
    await using controller = await startController(cluster.kubeconfig);
    await runToEnd(cluster, workflow(`first-${size}`, { size: 1 }));
    const time = await timeOf(() => runToEnd(cluster, workflow(`wide-${size}`, { size, atOnce: true })));
    return { time, peak: megabytesOf(controller.child.pid).peak };
  };
  const inCli = async (size: number): Promise<Usage> => {
    const file = join(context.folder, 'wide.json');
    await writeFile(file, stringifyJson(workflow(`local-${size}`, { size, atOnce: true })));
    const running = startBelay(context, ['run', file]);
    const time = timeOf(() => outputOf(running));
    let peak = 0;
    for (; isRunning(running.child); await sleep(20))
      peak = Math.max(peak, megabytesOf(running.child.pid).peak);
    return { time: await time, peak };
  };
  for (const [where, run] of Object.entries({ 'the controller': inController, 'belay run': inCli })) {
    const [small, large] = [await run(500), await run(5000)];
    const title = `Milliseconds of a fan-out of 5,000 against 500, in ${where}`;
    yield ratio(title, large.time, small.time, { atMost: 12 });
    yield ratio(`Peak MB of the same`, large.peak, small.peak, { atMost: 12 });
  }
}

export async function* amongFinished({ sandbox }: BenchmarkContext): AsyncGenerator<Result> {
  using cluster = await prepareWorkflowCluster(sandbox.kubeconfig);
  let made = 0;
  const measure = async (): Promise<Usage> => {
    await using controller = await startController(cluster.kubeconfig);
    const [time = NaN] = await medians(15, () => runToEnd(cluster, workflow(`run-${made++}`, { size: 20 })));
    return { time, peak: megabytesOf(controller.child.pid).peak };
  };
  const before = await measure();
  await forEachIndex(10_000, (index) =>
    cluster.client.create(cluster.workflows, finishedWorkflow(`old-${index}`)),
  );
  // Lets the control plane settle after so many writes.
  await sleep(20_000);
  const after = await measure();
  const title = 'Milliseconds of 20 steps among 10,000 finished workflows, against none';
  // The margin is the noise between two runs.
  yield ratio(title, after.time, before.time, { atMost: 1.2 });
  yield ratio("The controller's peak MB in the same", after.peak, before.peak, { atMost: 1.2 });
}
