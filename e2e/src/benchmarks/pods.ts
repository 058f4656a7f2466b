import { asPod, type Pod } from '@belay/core';
import { argoFolder, installArgo, startArgo } from '../harness/argo.ts';
import { startController } from '../harness/controller.ts';
import { busyboxImage, startNodeCluster, type NodeCluster } from '../harness/node/cluster.ts';
import { signalProgram } from '../harness/process-tree.ts';
import {
  instanceLabel,
  prepareWorkflowCluster,
  runToEnd,
  type WorkflowCluster,
} from '../harness/workflow-cluster.ts';
import { medians, timeOf } from './measure.ts';
import { timeRatio, type Result } from './results.ts';
import { workflow, type WorkflowShape } from './specs.ts';

const container = { name: 'main', image: busyboxImage, command: ['true'] };
const resources: WorkflowShape = { size: 20 };
const containers: WorkflowShape = { size: 10, step: { container } };

async function* onNode(
  measure: (cluster: WorkflowCluster, node: NodeCluster) => AsyncGenerator<Result>,
): AsyncGenerator<Result> {
  if (process.getuid?.() !== 0)
    return void process.stdout.write('LEFT OUT: a cluster with a node needs root.\n');
  const node = await startNodeCluster();
  try {
    using cluster = await prepareWorkflowCluster(await node.forwardedKubeconfig());
    await using _controller = await startController(cluster.kubeconfig);
    await run(cluster, { ...containers, size: 1 });
    yield* measure(cluster, node);
  } finally {
    await node.stop();
  }
}

let made = 0;
const run = (cluster: WorkflowCluster, shape: WorkflowShape): Promise<void> =>
  runToEnd(cluster, workflow(`run-${made++}`, shape));

export function pods(): AsyncGenerator<Result> {
  return onNode(async function* (cluster) {
    const [ours = NaN, bare = NaN] = await medians(
      3,
      () => run(cluster, containers),
      () => barePods(cluster),
    );
    yield timeRatio('10 sequential container steps', ['controller', ours], ['bare pods', bare], {
      atMost: 1.2,
    });
  });
}

/** Like the controller, it goes on when the container has ended and the pod is no longer Pending. */
async function barePods({ client }: WorkflowCluster): Promise<void> {
  const collection = { resource: await client.discovery.resolveKind('v1', 'Pod'), namespace: 'default' };
  const hasEnded = ({ status }: Pod): boolean =>
    status?.phase !== 'Pending' && status?.containerStatuses?.[0]?.state?.terminated?.reason === 'Completed';
  for (let index = 0; index < containers.size; index++) {
    const name = `bare-${made++}`;
    const spec = { restartPolicy: 'Never', containers: [container] };
    const from = await client.create(collection, { apiVersion: 'v1', kind: 'Pod', metadata: { name }, spec });
    const signal = AbortSignal.timeout(600_000);
    for await (const pod of client.follow({ ...collection, name }, { from, signal }))
      if (pod && hasEnded(asPod(pod))) break;
  }
}

export async function* againstArgo(): AsyncGenerator<Result> {
  const folder = argoFolder;
  if (folder === undefined)
    return void process.stdout.write('LEFT OUT: beside Argo, since ARGO_FOLDER is not set.\n');
  yield* onNode(async function* (cluster, node) {
    await installArgo(node, folder);
    const labels = { [instanceLabel]: 'argo' };
    const [resourceTime = NaN] = await medians(7, () => run(cluster, resources));
    const [containerTime = NaN] = await medians(3, () => run(cluster, containers));
    const works = [
      { title: '20 sequential resource steps', shape: resources, ours: resourceTime, atLeast: 100 },
      { title: '10 sequential container steps', shape: containers, ours: containerTime, atLeast: 1.5 },
    ];
    for (const isTuned of [true, false]) {
      const argo = await startArgo(node, folder, { isTuned, settings: { instanceID: 'argo' } });
      await Promise.race([
        run(cluster, { size: 1, labels }),
        argo.ended.then(({ stderr }) => Promise.reject(new Error(stderr))),
      ]);
      for (const { title, shape, ours, atLeast } of works) {
        const milliseconds = await timeOf(() => run(cluster, { ...shape, labels }));
        const label = isTuned ? 'tuned Argo' : 'Argo with its defaults';
        yield timeRatio(title, [label, milliseconds], ['Belay', ours], { atLeast });
      }
      signalProgram(argo, 'SIGKILL');
      await argo.ended;
    }
  });
}
