import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { sleep, stringifyJson, textAt } from '@belay/core';
import { isRunning, outputOf } from '../harness/command.ts';
import { megabytesOf } from '../harness/process-tree.ts';
import { launchController } from '../harness/controller.ts';
import { completed, inBulk, openStage, runToEnd, type Stage } from '../harness/stage.ts';
import { bareChain } from './bare.ts';
import { medianOf, medians, ratio, startBelay, timeOf, type Bench, type Result } from './measure.ts';
import { configMapWatches, readsSoFar, workflowLists, writesSoFar } from './server-metrics.ts';
import { creating, finishedWorkflow, workflow } from './specs.ts';

/** Resolves to how many succeeded, once `count` workflows have ended. */
async function successesAmong({ client, workflows }: Stage, count: number): Promise<number> {
  const phases = new Map<string | undefined, string | undefined>();
  const options = {
    labelSelector: `${completed}=true`,
    metadataOnly: true,
    signal: AbortSignal.timeout(900_000),
  };
  for await (const news of client.track(workflows, options)) {
    for (const object of news.type === 'listed' ? news.objects : [news.object])
      phases.set(
        textAt(object, 'metadata', 'name'),
        textAt(object, 'metadata', 'labels', 'workflows.argoproj.io/phase'),
      );
    if (phases.size >= count) break;
  }
  return [...phases.values()].filter((phase) => phase === 'Succeeded').length;
}

export async function* burst({ sandbox }: Bench): AsyncGenerator<Result> {
  const [count, rounds] = [1000, 5];
  using stage = await openStage(sandbox.kubeconfig);
  await using _controller = await launchController(stage.kubeconfig);
  const { client, workflows, configMaps } = stage;
  await runToEnd(stage, workflow('model', { size: 3 }));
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
    bare.push(
      await rateOf(() => inBulk(count, (index) => bareChain(stage, `bare-${round}-${index}`, model))),
    );
    const submit = (index: number): Promise<unknown> =>
      client.create(workflows, workflow(`burst-${round}-${index}`, { size: 3 }));
    ours.push(
      await rateOf(async () => {
        [succeeded] = await Promise.all([successesAmong(stage, round * count), inBulk(count, submit)]);
      }),
    );
  }
  const { items } = await client.list(configMaps, { metadataOnly: true });
  const made = items.filter((item) => textAt(item, 'metadata', 'name')?.startsWith('burst-')).length;
  yield ratio(
    'Writes a second of 1,000 three-step workflows at once, against bare requests',
    [medianOf(ours), medianOf(bare)],
    {
      atLeast: 0.5,
    },
  );
  yield {
    title: 'Those that failed, and objects too many or too few',
    count: rounds * count - succeeded + Math.abs(3 * rounds * count - made),
    target: { atMost: 0 },
  };
}

export const waitsOfMany = (bench: Bench): AsyncGenerator<Result> => waits(bench, 5000, 1);
export const waitsOfFew = (bench: Bench): AsyncGenerator<Result> => waits(bench, 10, 500);

async function* waits({ sandbox }: Bench, count: number, size: number): AsyncGenerator<Result> {
  using stage = await openStage(sandbox.kubeconfig);
  const { client, workflows, configMaps } = stage;
  // The control plane lists a new kind once, within half a minute. That must not count as a read of Belay's.
  while ((await workflowLists(client)) === 0) await sleep(1000);
  await using controller = await launchController(stage.kubeconfig);
  const watches = await configMapWatches(client);
  const shape = { size, atOnce: true, step: creating('waiting') };
  await inBulk(count, (index) => client.create(workflows, workflow(`wait-${index}`, shape)));
  for (let [before, now] = [-1, 0]; now !== before; [before, now] = [now, await writesSoFar(client)])
    await sleep(5000);

  const reads = await readsSoFar(client);
  await sleep(40_000);
  const title = `With ${count} × ${size} waits`;
  yield {
    title: `${title}, reads in 40 s`,
    count: (await readsSoFar(client)) - reads,
    target: { atMost: 0 },
  };
  yield {
    title: `${title}, watches`,
    count: (await configMapWatches(client)) - watches,
    target: { atMost: 1 },
  };
  yield {
    title: `${title}, MB while they wait`,
    count: megabytesOf(controller.child.pid).now,
    target: { atMost: 300 },
  };

  await inBulk(count * size, (index) => {
    const name = `wait-${Math.floor(index / size)}-${index % size}`;
    return client.patch({ ...configMaps, name }, 'merge', { data: { state: 'ready' } });
  });
  yield {
    title: `${title}, workflows that then failed`,
    count: count - (await successesAmong(stage, count)),
    target: { atMost: 0 },
  };
  yield {
    title: `${title}, MB at the peak, from their start to their end`,
    count: megabytesOf(controller.child.pid).peak,
    target: { atMost: 300 },
  };
}

export async function* fanOut(bench: Bench): AsyncGenerator<Result> {
  using stage = await openStage(bench.sandbox.kubeconfig);
  const inController = async (size: number): Promise<[number, number]> => {
    await using controller = await launchController(stage.kubeconfig);
    await runToEnd(stage, workflow(`first-${size}`, { size: 1 }));
    const time = await timeOf(() => runToEnd(stage, workflow(`wide-${size}`, { size, atOnce: true })));
    return [time, megabytesOf(controller.child.pid).peak];
  };
  const inCli = async (size: number): Promise<[number, number]> => {
    const file = join(bench.folder, 'wide.json');
    await writeFile(file, stringifyJson(workflow(`local-${size}`, { size, atOnce: true })));
    const running = startBelay(bench, ['run', file]);
    const time = timeOf(() => outputOf(running));
    let peak = 0;
    for (; isRunning(running.child); await sleep(20))
      peak = Math.max(peak, megabytesOf(running.child.pid).peak);
    return [await time, peak];
  };
  for (const [place, run] of Object.entries({ 'the controller': inController, 'belay run': inCli })) {
    const [small, large] = [await run(500), await run(5000)];
    yield ratio(`Milliseconds of a fan-out of 5,000 against 500, in ${place}`, [large[0], small[0]], {
      atMost: 12,
    });
    yield ratio(`Peak MB of the same`, [large[1], small[1]], { atMost: 12 });
  }
}

export async function* amongFinished({ sandbox }: Bench): AsyncGenerator<Result> {
  using stage = await openStage(sandbox.kubeconfig);
  let made = 0;
  const measure = async (): Promise<[number, number]> => {
    await using controller = await launchController(stage.kubeconfig);
    const [time = NaN] = await medians(15, () => runToEnd(stage, workflow(`run-${made++}`, { size: 20 })));
    return [time, megabytesOf(controller.child.pid).peak];
  };
  const before = await measure();
  await inBulk(10_000, (index) => stage.client.create(stage.workflows, finishedWorkflow(`old-${index}`)));
  // The control plane has to digest them first.
  await sleep(20_000);
  const after = await measure();
  // The margin is the noise between two runs.
  yield ratio(
    'Milliseconds of 20 steps among 10,000 finished workflows, against none',
    [after[0], before[0]],
    { atMost: 1.2 },
  );
  yield ratio("The controller's peak MB in the same", [after[1], before[1]], { atMost: 1.2 });
}
