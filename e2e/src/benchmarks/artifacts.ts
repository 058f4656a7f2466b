// Steps that pass on outputs and artifacts, beside tuned Argo, with MinIO on the node.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringifyJson, type JsonObject } from '@belay/core';
import { argoFolder, installArgo, startArgo } from '../harness/argo.ts';
import { startController } from '../harness/controller.ts';
import { busyboxImage, startNodeCluster } from '../harness/node/cluster.ts';
import { executorImage, importExecutor } from '../harness/node/executor-image.ts';
import { network } from '../harness/node/machine.ts';
import { bucketAt, startMinio, storeLogin } from '../harness/object-stores.ts';
import { megabytesOf } from '../harness/process-tree.ts';
import {
  instanceLabel,
  prepareWorkflowCluster,
  runToEnd,
  workflowWith,
} from '../harness/workflow-cluster.ts';
import { timeOf } from './measure.ts';
import { figure, timeRatio, type Result } from './results.ts';

const shell = (script: string): JsonObject => ({
  container: { image: busyboxImage, command: ['sh', '-c', script] },
});

/** `first`, and then `next` again and again, each with arguments from the outputs of the step before. */
function chain(
  length: number,
  first: JsonObject,
  next = first,
  pass?: (outputs: string) => JsonObject,
): JsonObject {
  const steps = Array.from({ length }, (_, index) => [
    {
      name: `s${index}`,
      template: index === 0 ? 'first' : 'next',
      arguments: index > 0 ? pass?.(`steps.s${index - 1}.outputs`) : undefined,
    },
  ]);
  return {
    entrypoint: 'main',
    templates: [
      { name: 'main', steps },
      { name: 'first', ...first },
      { name: 'next', ...next },
    ],
  };
}

function artifactChain(length: number, make: string, check: string, archive?: JsonObject): JsonObject {
  const outputs = { artifacts: [{ name: 'a', path: '/tmp/a', archive }] };
  const next = {
    ...shell(check),
    inputs: { artifacts: [{ name: 'a', path: '/tmp/in' }] },
    outputs: length > 2 ? outputs : undefined,
  };
  return chain(length, { ...shell(make), outputs }, next, (of) => ({
    artifacts: [{ name: 'a', from: `{{${of}.artifacts.a}}` }],
  }));
}

const counter = { parameters: [{ name: 'v', valueFrom: { path: '/tmp/v' } }] };
const works = [
  { name: 'container-10', atLeast: 2, spec: chain(10, shell('true')) },
  {
    name: 'outputs-10',
    atLeast: 1.6,
    spec: chain(
      10,
      { ...shell('echo 0 >/tmp/v'), outputs: counter },
      {
        ...shell('echo $(({{inputs.parameters.v}} + 1)) >/tmp/v'),
        inputs: { parameters: [{ name: 'v' }] },
        outputs: counter,
      },
      (of) => ({ parameters: [{ name: 'v', value: `{{${of}.parameters.v}}` }] }),
    ),
  },
  {
    name: 'artifact-10',
    atLeast: 1.3,
    spec: artifactChain(
      10,
      'head -c 1000000 /dev/urandom >/tmp/a',
      'test $(wc -c </tmp/in) = 1000000 && cp /tmp/in /tmp/a',
    ),
  },
  {
    name: 'files-5000',
    atLeast: 1.5,
    spec: artifactChain(
      2,
      'mkdir /tmp/a; cd /tmp/a; for i in $(seq 5000); do echo $i >$i; done',
      'test $(ls /tmp/in | wc -l) = 5000',
      { none: {} },
    ),
  },
  {
    name: 'large-512m',
    atLeast: 1.3,
    spec: artifactChain(
      2,
      'base64 /dev/urandom | head -c 536870912 >/tmp/a',
      'test $(wc -c </tmp/in) = 536870912',
    ),
  },
];

export async function* artifacts(): AsyncGenerator<Result> {
  if (argoFolder === undefined || process.getuid?.() !== 0)
    return void process.stdout.write('LEFT OUT: artifacts beside Argo, which needs root and ARGO_FOLDER.\n');
  const node = await startNodeCluster();
  try {
    using cluster = await prepareWorkflowCluster(await node.forwardedKubeconfig());
    const address = `${network.nodeAddress}:9000`;
    const settings = { artifactRepository: { s3: bucketAt(address) } };
    await Promise.all([
      importExecutor(node),
      installArgo(node, argoFolder),
      startMinio(join(node.folder, 'minio'), address, node.start),
    ]);
    await cluster.kubectl(
      `create secret generic store --from-literal=accesskey=${storeLogin.accesskey} --from-literal=secretkey=${storeLogin.secretkey}`,
    );
    await cluster.client.create(cluster.configMaps, {
      metadata: { name: 'belay' },
      data: { config: stringifyJson(settings) },
    });
    await using _controller = await startController(cluster.kubeconfig, [
      '--no-leader-election',
      '--configmap=default/belay',
      `--executor-image=${executorImage}`,
    ]);
    await startArgo(node, argoFolder, { isTuned: true, settings: { ...settings, instanceID: 'argo' } });
    const run = (by: 'argo' | 'belay', name: string, spec: JsonObject): Promise<void> =>
      runToEnd(cluster, {
        ...workflowWith(name, spec),
        metadata: { name: `${by}-${name}`, labels: by === 'argo' ? { [instanceLabel]: by } : {} },
      });
    await Promise.all(
      (['argo', 'belay'] as const).map((by) => run(by, 'warm-up', artifactChain(2, 'touch /tmp/a', 'true'))),
    );

    let peak = 0;
    for (const { name, spec, atLeast } of works) {
      const sampling = setInterval(() => (peak = Math.max(peak, executorPeak())), 500);
      const ours = await timeOf(() => run('belay', name, spec)).finally(() => clearInterval(sampling));
      yield timeRatio(name, ['tuned Argo', await timeOf(() => run('argo', name, spec))], ['Belay', ours], {
        atLeast,
      });
      // The node keeps its volumes and its containers' files in memory.
      await cluster.kubectl('delete pods --all --wait=false');
    }
    yield figure("The peak MB of any of Belay's containers", peak, { atMost: 256 });
  } finally {
    await node.stop();
  }
}

function executorPeak(): number {
  const isExecutor = (pid: string): boolean => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, 'utf8').includes('belay-executor.js');
    } catch {
      return false;
    }
  };
  const pids = readdirSync('/proc').filter((name) => /^\d+$/.test(name) && isExecutor(name));
  return Math.max(0, ...pids.map((pid) => megabytesOf(Number(pid)).peak));
}
