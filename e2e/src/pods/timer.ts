// Runs inside a node cluster. Given a number of steps and of rounds, prints the median milliseconds of a
// workflow of that many container steps, and of as many bare pods.
import { listAt, textAt, valueAt, type JsonObject } from '@belay/core';
import { KubeClient, loadAccess } from '@belay/kube';
import { medians } from '../bench/measure.ts';
import { busyboxImage } from '../node/images.ts';

const [size = 0, rounds = 0] = process.argv.slice(2).map(Number);
const client = new KubeClient(await loadAccess({}));
const container = { name: 'main', image: busyboxImage, command: ['true'] };

async function createAndAwait(
  apiVersion: string,
  kind: string,
  spec: JsonObject,
  outcomeOf: (object: JsonObject | undefined) => string | undefined,
): Promise<void> {
  const collection = { resource: await client.discovery.resolveKind(apiVersion, kind), namespace: 'default' };
  const from = await client.create(collection, {
    apiVersion,
    kind,
    metadata: { generateName: 'bench-' },
    spec,
  });
  const name = textAt(from, 'metadata', 'name') ?? '';
  const signal = AbortSignal.timeout(600_000);
  for await (const object of client.follow({ ...collection, name }, { from, signal })) {
    const outcome = outcomeOf(object);
    if (outcome === 'Succeeded' || outcome === 'Completed') return;
    if (outcome !== undefined) throw new Error(`${kind} ${name} ended: ${outcome}`);
  }
}

function workflow(length: number): Promise<void> {
  const steps = Array.from({ length }, (_, index) => [{ name: `s${index}`, template: 'step' }]);
  const spec = {
    entrypoint: 'main',
    templates: [
      { name: 'main', steps },
      { name: 'step', container },
    ],
  };
  return createAndAwait('argoproj.io/v1alpha1', 'Workflow', spec, (object) =>
    valueAt(object, 'status', 'finishedAt') ? textAt(object, 'status', 'phase') : undefined,
  );
}

/** Like the controller, it goes on when the container has ended and the pod is no longer Pending. */
async function barePods(): Promise<void> {
  for (let index = 0; index < size; index++) {
    await createAndAwait('v1', 'Pod', { restartPolicy: 'Never', containers: [container] }, (pod) =>
      textAt(pod, 'status', 'phase') === 'Pending'
        ? undefined
        : textAt(listAt(pod, 'status', 'containerStatuses')[0], 'state', 'terminated', 'reason'),
    );
  }
}

await workflow(1);
process.stdout.write((await medians(rounds, () => workflow(size), barePods)).join(' '));
client.close();
