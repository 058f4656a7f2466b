import { fileURLToPath } from 'node:url';
import { Slots, textAt, type JsonObject } from '@belay/core';
import { KubeClient, loadAccess, type Collection } from '@belay/kube';
import { outputOf, startCommand, type Running } from './command.ts';
import { signalProgram } from './process-tree.ts';
import { installed } from './programs.ts';

export const completed = 'workflows.argoproj.io/completed';
export const instanceLabel = 'workflows.argoproj.io/controller-instanceid';

export function pathIn(app: string, path: string): string {
  return fileURLToPath(import.meta.resolve(`@belay/${app}/${path}`));
}

/** A cluster with the CRDs, whose `default` account may do anything in the namespace `default`. */
export interface Stage extends Disposable {
  readonly kubeconfig: string;
  readonly client: KubeClient;
  readonly workflows: Collection;
  readonly configMaps: Collection;
  readonly kubectl: (line: string, ...more: string[]) => Promise<string>;
}

export async function openStage(kubeconfig: string): Promise<Stage> {
  const program = await installed('kubectl');
  const kubectl = (line: string, ...more: string[]): Promise<string> =>
    outputOf(startCommand([program, ...line.split(' '), ...more], { env: { KUBECONFIG: kubeconfig } }));
  await kubectl('apply -f', pathIn('controller', 'chart/crds'));
  await kubectl('wait crd --all --for=condition=Established --timeout=5m');
  await kubectl('create rolebinding steps --clusterrole=cluster-admin --serviceaccount=default:default');
  await kubectl('wait serviceaccount/default --for=create --timeout=5m');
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

/** Kills it, and resolves once it has ended. */
export async function end(running: Running): Promise<void> {
  signalProgram(running, 'SIGKILL');
  await running.ended;
}

/** Rejects unless it succeeds. It watches only for the end, so that watching costs the controller's writes nothing. */
export async function runToEnd({ client, workflows }: Stage, workflow: JsonObject): Promise<void> {
  const name = textAt(await client.create(workflows, workflow), 'metadata', 'name');
  const selectors = { labelSelector: `${completed}=true`, fieldSelector: `metadata.name=${name}` };
  const [ended] = await client.awaitMatch(workflows, { ...selectors, metadataOnly: true });
  if (textAt(ended, 'metadata', 'labels', 'workflows.argoproj.io/phase') === 'Succeeded') return;
  throw new Error(
    `${name}: ${textAt(await client.get({ ...workflows, name: name ?? '' }), 'status', 'message')}`,
  );
}

/** Does `work` for each index below `count`, 32 at a time. */
export async function inBulk(count: number, work: (index: number) => Promise<unknown>): Promise<void> {
  const slots = new Slots(32);
  await Promise.all(
    Array.from({ length: count }, async (_, index) => {
      const release = await slots.take(undefined);
      await work(index).finally(release);
    }),
  );
}
