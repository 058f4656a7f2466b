import { homedir } from 'node:os';
import { KubeClient, loadAccess } from '@belay/kube';
import { argoVersion, instanceSelector } from '@belay/workflow';
import type { NameKind } from './candidates.ts';

const sources = {
  workflowtemplate: 'WorkflowTemplate',
  clusterworkflowtemplate: 'ClusterWorkflowTemplate',
  cronwf: 'CronWorkflow',
};

/** The names in the cluster that the options so far lead to. What cannot be listed has none. */
export async function namesInCluster(
  kind: NameKind,
  options: ReadonlyMap<string, string>,
  signal: AbortSignal,
): Promise<string[]> {
  // The shell has not expanded the words.
  const kubeconfig = options.get('kubeconfig')?.replace(/^~(?=\/)/, homedir());
  const client = new KubeClient(await loadAccess({ kubeconfig, context: options.get('context') }));
  const namespace = options.get('namespace') ?? client.namespace;
  const names = async (apiVersion: string, of: string, labelSelector?: string): Promise<string[]> => {
    try {
      const resource = await client.discovery.resolveKind(apiVersion, of, { signal, retryMissesFor: 0 });
      const { items } = await client.list(
        { resource, namespace },
        { signal, labelSelector, metadataOnly: true },
      );
      return items.flatMap(({ metadata }) => metadata.name ?? []);
    } catch {
      return [];
    }
  };
  try {
    if (kind === 'namespace') return await names('v1', 'Namespace');
    if (kind === 'workflow') {
      const instanceId = options.get('instanceid');
      return [
        '@latest',
        ...(await names(argoVersion, 'Workflow', instanceId && instanceSelector(instanceId))),
      ];
    }
    const lists = Object.entries(sources).map(async ([prefix, of]) =>
      (await names(argoVersion, of)).map((name) => `${prefix}/${name}`),
    );
    return (await Promise.all(lists)).flat();
  } finally {
    client.close();
  }
}
