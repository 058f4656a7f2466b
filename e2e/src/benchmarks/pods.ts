import { listAt, textAt, type JsonObject } from '@belay/core';
import { argoFolder, installArgo, startArgo } from '../harness/argo.ts';
import { launchController } from '../harness/controller.ts';
import { end, instanceLabel, openStage, runToEnd, type Stage } from '../harness/stage.ts';
import { busyboxImage, startNodeCluster, type NodeCluster } from '../harness/node/cluster.ts';
import { medians, timeOf, type Result } from './measure.ts';
import { workflow, type Shape } from './specs.ts';

const container = { name: 'main', image: busyboxImage, command: ['true'] };
const resources: Shape = { size: 20 };
const containers: Shape = { size: 10, step: { container } };

async function* onNode(
  measure: (stage: Stage, cluster: NodeCluster) => AsyncGenerator<Result>,
): AsyncGenerator<Result> {
  if (process.getuid?.() !== 0)
    return void process.stdout.write('LEFT OUT: a cluster with a node needs root.\n');
  const cluster = await startNodeCluster();
  try {
    using stage = await openStage(await cluster.bridge());
    await using _controller = await launchController(stage.kubeconfig);
    await run(stage, { ...containers, size: 1 });
    yield* measure(stage, cluster);
  } finally {
    await cluster.stop();
  }
}

let made = 0;
const run = (stage: Stage, shape: Shape): Promise<void> => runToEnd(stage, workflow(`run-${made++}`, shape));

export function pods(): AsyncGenerator<Result> {
  return onNode(async function* (stage) {
    const [ours = NaN, bare = NaN] = await medians(
      3,
      () => run(stage, containers),
      () => barePods(stage),
    );
    yield {
      title: '10 sequential container steps',
      first: { label: 'controller', milliseconds: ours },
      second: { label: 'bare pods', milliseconds: bare },
      target: { atMost: 1.2 },
    };
  });
}

/** Like the controller, it goes on when the container has ended and the pod is no longer Pending. */
async function barePods({ client }: Stage): Promise<void> {
  const collection = { resource: await client.discovery.resolveKind('v1', 'Pod'), namespace: 'default' };
  const hasEnded = (pod: JsonObject | undefined): boolean =>
    textAt(pod, 'status', 'phase') !== 'Pending' &&
    textAt(listAt(pod, 'status', 'containerStatuses')[0], 'state', 'terminated', 'reason') === 'Completed';
  for (let index = 0; index < containers.size; index++) {
    const name = `bare-${made++}`;
    const spec = { restartPolicy: 'Never', containers: [container] };
    const from = await client.create(collection, { apiVersion: 'v1', kind: 'Pod', metadata: { name }, spec });
    for await (const pod of client.follow(
      { ...collection, name },
      { from, signal: AbortSignal.timeout(600_000) },
    ))
      if (hasEnded(pod)) break;
  }
}

export async function* againstArgo(): AsyncGenerator<Result> {
  const folder = argoFolder;
  if (folder === undefined)
    return void process.stdout.write('LEFT OUT: beside Argo, since ARGO_FOLDER is not set.\n');
  yield* onNode(async function* (stage, cluster) {
    await installArgo(cluster, folder);
    const labels = { [instanceLabel]: 'argo' };
    const [resourceTime = NaN] = await medians(7, () => run(stage, resources));
    const [containerTime = NaN] = await medians(3, () => run(stage, containers));
    const works = [
      { title: '20 sequential resource steps', shape: resources, ours: resourceTime, atLeast: 100 },
      { title: '10 sequential container steps', shape: containers, ours: containerTime, atLeast: 1.5 },
    ];
    for (const isTuned of [true, false]) {
      const argo = await startArgo(cluster, folder, { isTuned, settings: { instanceID: 'argo' } });
      await Promise.race([
        run(stage, { size: 1, labels }),
        argo.ended.then(({ stderr }) => Promise.reject(new Error(stderr))),
      ]);
      for (const { title, shape, ours, atLeast } of works) {
        const milliseconds = await timeOf(() => run(stage, { ...shape, labels }));
        const first = { label: isTuned ? 'tuned Argo' : 'Argo with its defaults', milliseconds };
        yield { title, first, second: { label: 'Belay', milliseconds: ours }, target: { atLeast } };
      }
      await end(argo);
    }
  });
}
