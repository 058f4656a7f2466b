import { EventEmitter, once } from 'node:events';
import { mapConcurrently, stringifyJson, textAt, type Json, type JsonObject } from '@belay/core';
import { KubeClient, loadAccess } from '@belay/kube';
import { installArgo, startArgo } from '../../harness/argo.ts';
import { startController } from '../../harness/controller.ts';
import { startNodeCluster, type NodeCluster } from '../../harness/node/cluster.ts';
import { executorImage, importExecutor } from '../../harness/node/executor-image.ts';
import { completedLabel, installCrds } from '../../harness/workflow-cluster.ts';
import { commands, importStandIns, withStandIns } from './stand-ins.ts';
import type { Case, Suite } from './suite.ts';

const concurrency = 12;
const timeout = 300_000;

/** Each case's finished Workflow, or undefined if it did not end in time. Argo runs them if its folder is given. */
export async function runSuite(
  suite: Suite,
  argoFolder?: string,
): Promise<Map<Case, JsonObject | undefined>> {
  const cluster = await startNodeCluster();
  const client = new KubeClient(await loadAccess({ kubeconfig: await cluster.forwardedKubeconfig() }));
  try {
    await prepare(cluster, suite.setup, argoFolder);
    const finished = await watchFinished(client);
    const runs = await mapConcurrently(suite.cases, concurrency, async (testCase) => {
      return [testCase, await finished(await submit(cluster, testCase))] as const;
    });
    return new Map(runs);
  } finally {
    client.close();
    await cluster.stop();
  }
}

async function prepare(
  cluster: NodeCluster,
  setup: readonly Json[],
  argoFolder: string | undefined,
): Promise<void> {
  const executor = argoFolder === undefined ? importExecutor(cluster) : installArgo(cluster, argoFolder);
  await Promise.all([importStandIns(cluster), executor, installCrds(cluster.kubectl)]);
  await cluster.kubectl(
    'create clusterrolebinding steps --clusterrole=cluster-admin --group=system:serviceaccounts'.split(' '),
  );
  await cluster.kubectl(['wait', 'serviceaccount/default', '--for=create']);
  if (setup.length > 0) await send(cluster, 'create', setup);
  if (argoFolder === undefined) {
    const images = `--from-literal=images=${stringifyJson(commands)}`;
    await cluster.kubectl(['create', 'configmap', 'settings', images]);
    const flags = [
      '--no-leader-election',
      `--executor-image=${executorImage}`,
      '--configmap=default/settings',
    ];
    await startController(cluster.kubeconfig, flags, cluster.start);
  } else await startArgo(cluster, argoFolder, { isTuned: true, settings: { images: commands } });
}

/** When there is just one document, resolves to its object's name. */
function send(cluster: NodeCluster, verb: 'create' | 'apply', documents: readonly Json[]): Promise<string> {
  const list = { apiVersion: 'v1', kind: 'List', items: documents.map((document) => withStandIns(document)) };
  return cluster.kubectl(
    [verb, '--validate=false', '-f', '-', '-o', 'jsonpath={.metadata.name}'],
    stringifyJson(list),
  );
}

async function submit(cluster: NodeCluster, { documents }: Case): Promise<string> {
  const isWorkflow = (document: Json): boolean => textAt(document, 'kind') === 'Workflow';
  const others = documents.filter((document) => !isWorkflow(document));
  if (others.length > 0) await send(cluster, 'apply', others);
  return send(cluster, 'create', documents.filter(isWorkflow).slice(0, 1));
}

/** Uses a watch, since a `ttlStrategy` may delete a workflow as soon as it ends. */
async function watchFinished(client: KubeClient): Promise<(name: string) => Promise<JsonObject | undefined>> {
  const resource = await client.discovery.resolveKind('argoproj.io/v1alpha1', 'Workflow');
  const [events, ended] = [new EventEmitter().setMaxListeners(concurrency), new Map<string, JsonObject>()];
  const collect = async (): Promise<void> => {
    const options = { labelSelector: `${completedLabel}=true` };
    for await (const event of client.track({ resource }, options))
      for (const object of event.type === 'listed' ? event.objects : [event.object]) {
        const name = object.metadata.name ?? '';
        ended.set(name, object);
        events.emit(name);
      }
  };
  // It ends when the client is closed.
  collect().catch(() => {});
  return async (name) => {
    if (!ended.has(name)) await once(events, name, { signal: AbortSignal.timeout(timeout) }).catch(() => {});
    return ended.get(name);
  };
}
