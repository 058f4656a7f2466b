import { sleep, textAt } from '@belay/core';
import { launchController } from '../harness/controller.ts';
import { openStage, runToEnd, type Stage } from '../harness/stage.ts';
import { bareChain } from './bare.ts';
import { medians, type Bench, type Comparison, type Result } from './measure.ts';
import { writesSoFar } from './server-metrics.ts';
import { creating, workflow } from './specs.ts';

const size = 50;

export async function* controller({ sandbox }: Bench): AsyncGenerator<Result> {
  using stage = await openStage(sandbox.kubeconfig);
  await using _controller = await launchController(stage.kubeconfig);
  yield* sequence(stage);
  yield await reaction(stage);
}

async function* sequence(stage: Stage): AsyncGenerator<Result> {
  const { client, workflows } = stage;
  let made = 0;
  const ours = (): Promise<void> => runToEnd(stage, workflow(`run-${made++}`, { size }));
  await ours();

  const model = await client.get({ ...workflows, name: 'run-0' });
  const bare = (): Promise<void> => bareChain(stage, `bare-${made++}`, model);
  await bare();
  const [slow = NaN, fast = NaN] = await medians(7, ours, bare);
  yield {
    title: `${size} sequential resource steps`,
    first: { label: 'controller', milliseconds: slow },
    second: { label: 'bare client', milliseconds: fast },
    target: { atMost: 2 },
  };

  const before = await writesSoFar(client);
  await ours();
  await sleep(500);
  yield {
    title: 'API writes a step',
    count: ((await writesSoFar(client)) - before) / size,
    target: { atMost: 3 },
  };
}

/** From sending the write that makes a condition true to seeing the next step's object. */
async function reaction(stage: Stage): Promise<Comparison> {
  const { client, configMaps } = stage;
  const appeared = new Map<string | undefined, number>();
  const stop = new AbortController();
  const watching = (async () => {
    for await (const news of client.track(configMaps, { signal: stop.signal, metadataOnly: true })) {
      const name = news.type === 'changed' ? textAt(news.object, 'metadata', 'name') : undefined;
      if (!appeared.has(name)) appeared.set(name, performance.now());
    }
  })().catch(() => {});
  await sleep(500);

  const finished = runToEnd(stage, workflow('gated', { size: size + 1, step: creating('waiting') }));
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
  return {
    title: 'The 95th percentile of the reaction to a condition',
    first: { label: 'next step at', milliseconds: p95 },
    second: { label: 'true at', milliseconds: 0 },
    target: { atMostLonger: 100 },
  };
}
