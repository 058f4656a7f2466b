import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { objectAt, sleep, textAt, type JsonObject } from '@belay/core';
import { KubeClient, loadAccess, type Collection } from '@belay/kube';
import { exec, medians, start, type Bench, type Comparison, type Count } from './measure.ts';

const size = 50;

interface Stage {
  readonly client: KubeClient;
  readonly workflows: Collection;
  readonly configMaps: Collection;
}

export async function* controller(bench: Bench): AsyncGenerator<Comparison | Count> {
  const inApp = (path: string): string => fileURLToPath(import.meta.resolve(`@belay/controller/${path}`));
  const kubectl = (line: string, ...more: string[]): Promise<string> =>
    exec(bench, bench.kubectl, [...line.split(' '), ...more]);
  await kubectl('apply -f', inApp('chart/crds'));
  await kubectl('create rolebinding steps --clusterrole=edit --serviceaccount=default:default');
  const running = start(bench, [
    process.execPath,
    inApp('bin/belay-controller.js'),
    '--no-leader-election',
    '--port=0',
  ]);
  const client = new KubeClient(await loadAccess({ kubeconfig: bench.sandbox.kubeconfig }));
  try {
    const collection = async (apiVersion: string, kind: string): Promise<Collection> => ({
      resource: await client.discovery.resolveKind(apiVersion, kind),
      namespace: 'default',
    });
    const stage = {
      client,
      workflows: await collection('argoproj.io/v1alpha1', 'Workflow'),
      configMaps: await collection('v1', 'ConfigMap'),
    };
    yield* sequence(stage);
    yield await reaction(stage);
  } finally {
    client.close();
    running.child.kill();
    await once(running.child, 'close');
  }
}

function configMap(name: string, state: string): JsonObject {
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name }, data: { state } };
}

/** Each step creates the ConfigMap `NAME-INDEX` in that state, and waits until it is ready. */
function chain(name: string, steps: number, state: string, labels: JsonObject = {}): JsonObject {
  const manifest = JSON.stringify(configMap('{{workflow.name}}-{{inputs.parameters.index}}', state));
  const calls = Array.from({ length: steps }, (_, index) => [
    {
      name: `s${index}`,
      template: 'create',
      arguments: { parameters: [{ name: 'index', value: String(index) }] },
    },
  ]);
  const create = {
    name: 'create',
    inputs: { parameters: [{ name: 'index' }] },
    resource: { action: 'create', successCondition: 'data.state == ready', manifest },
  };
  return {
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'Workflow',
    metadata: { name, labels },
    spec: { entrypoint: 'main', templates: [{ name: 'main', steps: calls }, create] },
  };
}

/** Watches only for the end, so that watching costs the controller's writes nothing. */
async function runToEnd({ client, workflows }: Stage, workflow: JsonObject): Promise<void> {
  const name = textAt(workflow, 'metadata', 'name') ?? '';
  await client.create(workflows, workflow);
  const selectors = {
    labelSelector: 'workflows.argoproj.io/completed=true',
    fieldSelector: `metadata.name=${name}`,
  };
  const [ended] = await client.awaitMatch(workflows, selectors);
  if (textAt(ended, 'status', 'phase') !== 'Succeeded')
    throw new Error(`${name}: ${textAt(ended, 'status', 'message')}`);
}

async function* sequence(stage: Stage): AsyncGenerator<Comparison | Count> {
  const { client, workflows, configMaps } = stage;
  let made = 0;
  const ours = (): Promise<void> => runToEnd(stage, chain(`run-${made++}`, size, 'ready'));
  await ours();

  // The bare client writes the same nodes as the controller, two more at each step, to a Workflow that is not ours.
  const nodes = Object.entries(
    objectAt(await client.get({ ...workflows, name: 'run-0' }), 'status', 'nodes') ?? {},
  );
  const bare = async (): Promise<void> => {
    const name = `bare-${made++}`;
    let object = await client.create(
      workflows,
      chain(name, size, 'ready', { 'workflows.argoproj.io/controller-instanceid': 'bare' }),
    );
    for (let index = 0; index < size; index++) {
      await client.create(configMaps, configMap(`${name}-${index}`, 'ready'));
      const metadata = { ...objectAt(object, 'metadata'), managedFields: undefined };
      object = await client.replace(
        { ...workflows, name },
        { ...object, metadata, status: { nodes: Object.fromEntries(nodes.slice(0, 2 * index + 3)) } },
      );
    }
  };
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

/** As the API server counts them, of every kind that a workflow may cause. */
async function writesSoFar(client: KubeClient): Promise<number> {
  const metrics = await client.request({ path: '/metrics', accept: 'text/plain' });
  const lines = typeof metrics === 'string' ? metrics.split('\n') : [];
  const writes =
    /^apiserver_request_total\{.*resource="(configmaps|workflows|workflowtaskresults|events|pods|serviceaccounts)".*verb="(POST|PUT|PATCH|APPLY|DELETE)".* (\S+)$/;
  return lines.reduce((sum, line) => sum + Number(writes.exec(line)?.[3] ?? 0), 0);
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

  const finished = runToEnd(stage, chain('gated', size + 1, 'waiting'));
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
