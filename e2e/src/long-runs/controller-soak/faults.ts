import { sleep } from '@belay/core';
import { hasStatus } from '@belay/kube';
import type { NodeCluster } from '../../harness/node/cluster.ts';
import type { TcpProxy } from '../../harness/tcp-proxy.ts';
import type { Webhook, WebhookFault } from '../../harness/webhook.ts';
import type { WorkflowCluster } from '../../harness/workflow-cluster.ts';

/** Longer than the 10 seconds after which the API server gives up on a webhook. */
const duration = 12_000;
const namespace = 'default';

interface Victims {
  readonly node: NodeCluster;
  readonly cluster: WorkflowCluster;
  /** Between the controllers and the API server. */
  readonly proxy: TcpProxy;
  readonly webhook: Webhook;
  readonly killReplica: () => Promise<void>;
}

/** Each resolves once the fault is over. */
export function faultsFor({ node, cluster, proxy, webhook, killReplica }: Victims): (() => Promise<void>)[] {
  const { client, kubectl } = cluster;
  const underWebhook =
    (does: WebhookFault['does'], on: WebhookFault['on'], meanwhile?: () => Promise<void>) =>
    async (): Promise<void> => {
      await using _ = await webhook.install(client, { does, on, namespace });
      await sleep(duration);
      await meanwhile?.();
    };
  const fillQuota = async (): Promise<void> => {
    await kubectl('create quota full --hard=pods=0');
    await sleep(duration);
    await kubectl('delete quota full');
  };
  const restartApiServer = async (): Promise<void> => {
    await node.killApiServer();
    await node.startApiServer();
  };
  const cutConnections = async (): Promise<void> => proxy.resetConnections();
  const drain = (): Promise<void> => evictPods(cluster);
  return [
    cutConnections,
    underWebhook('refuse', 'status writes'),
    drain,
    killReplica,
    underWebhook('hang', 'new pods'),
    restartApiServer,
    fillQuota,
    drain,
    underWebhook('hang', 'status writes', killReplica),
  ];
}

/** As `kubectl drain` does, but without a cordon, since there is only one node. */
async function evictPods({ client }: WorkflowCluster): Promise<void> {
  const pods = { resource: await client.discovery.resolveKind('v1', 'Pod'), namespace };
  const fieldSelector = 'status.phase!=Succeeded,status.phase!=Failed';
  for (const { metadata } of (await client.list(pods, { fieldSelector })).items) {
    const body = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name: metadata.name } };
    const path = `/api/v1/namespaces/${namespace}/pods/${metadata.name}/eviction`;
    await client.request({ method: 'POST', path, body }).catch((error: unknown) => {
      if (!hasStatus(error, 404)) throw error;
    });
  }
}
