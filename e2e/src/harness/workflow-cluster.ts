import { mapConcurrently, statusOf, type JsonObject } from '@belay/core';
import { KubeClient, loadAccess, type Collection } from '@belay/kube';
import { outputOf, startCommand } from './command.ts';
import { appPath } from './paths.ts';
import { installed } from './programs.ts';

export const completedLabel = 'workflows.argoproj.io/completed';
export const phaseLabel = 'workflows.argoproj.io/phase';
export const instanceLabel = 'workflows.argoproj.io/controller-instanceid';

/** Applies Belay's CRDs with this kubectl, and waits until they are served. */
export async function installCrds(kubectl: (args: readonly string[]) => Promise<string>): Promise<void> {
  const crds = appPath('controller', 'chart/crds');
  await kubectl(['apply', '--server-side', '-f', crds]);
  await kubectl(['wait', '--for=condition=Established', '--timeout=5m', '-f', crds]);
}

/** A cluster with the CRDs, whose `default` account may do anything in the namespace `default`. */
export interface WorkflowCluster extends Disposable {
  readonly kubeconfig: string;
  readonly client: KubeClient;
  readonly workflows: Collection;
  readonly configMaps: Collection;
  readonly kubectl: (line: string) => Promise<string>;
}

export async function prepareWorkflowCluster(kubeconfig: string): Promise<WorkflowCluster> {
  const program = await installed('kubectl');
  const run = (args: readonly string[]): Promise<string> =>
    outputOf(startCommand([program, ...args], { env: { KUBECONFIG: kubeconfig } }));
  const kubectl = (line: string): Promise<string> => run(line.split(' '));
  await installCrds(run);
  await grantSteps(kubectl, 'default');
  const client = new KubeClient(await loadAccess({ kubeconfig }));
  const collection = async (apiVersion: string, kind: string): Promise<Collection> => ({
    resource: await client.discovery.resolveKind(apiVersion, kind),
    namespace: 'default',
  });
  return {
    kubeconfig,
    client,
    kubectl,
    workflows: await collection('argoproj.io/v1alpha1', 'Workflow'),
    configMaps: await collection('v1', 'ConfigMap'),
    [Symbol.dispose]: () => client.close(),
  };
}

/** The same cluster in a new namespace, whose `default` account may do anything there. */
export async function addTenant(cluster: WorkflowCluster, namespace: string): Promise<WorkflowCluster> {
  const { kubectl, workflows, configMaps } = cluster;
  await kubectl(`create namespace ${namespace}`);
  await grantSteps(kubectl, namespace);
  return { ...cluster, workflows: { ...workflows, namespace }, configMaps: { ...configMaps, namespace } };
}

async function grantSteps(kubectl: WorkflowCluster['kubectl'], namespace: string): Promise<void> {
  const account = `--serviceaccount=${namespace}:default`;
  await kubectl(`-n ${namespace} create rolebinding steps --clusterrole=cluster-admin ${account}`);
  await kubectl(`-n ${namespace} wait serviceaccount/default --for=create --timeout=5m`);
}

export function workflowWith(name: string, spec: JsonObject): JsonObject {
  return { apiVersion: 'argoproj.io/v1alpha1', kind: 'Workflow', metadata: { name }, spec };
}

/**
 * Submits a workflow, and rejects unless it succeeds.
 * It watches only finished workflows, so that the watch adds no cost to the controller's writes.
 */
export async function runToEnd({ client, workflows }: WorkflowCluster, workflow: JsonObject): Promise<void> {
  const { name = '' } = (await client.create(workflows, workflow)).metadata;
  const selectors = { labelSelector: `${completedLabel}=true`, fieldSelector: `metadata.name=${name}` };
  const [ended] = await client.awaitMatch(workflows, { ...selectors, metadataOnly: true });
  if (ended?.metadata.labels?.[phaseLabel] === 'Succeeded') return;
  throw new Error(`${name}: ${statusOf(await client.get({ ...workflows, name })).message}`);
}

/** Does `work` for each index below `count`, 32 at a time. */
export async function forEachIndex(count: number, work: (index: number) => Promise<unknown>): Promise<void> {
  await mapConcurrently([...Array(count).keys()], 32, work);
}
