import { createServer } from 'node:http';
import { listAt, textAt } from '@belay/core';
import { listenOnLoopback } from '../../harness/loopback.ts';
import type { NodeCluster } from '../../harness/node/cluster.ts';
import { network } from '../../harness/node/machine.ts';
import type { WorkflowCluster } from '../../harness/workflow-cluster.ts';

/** The service account to whose `imagePullSecrets` steps append. */
export const ledger = 'ledger';

/** Where the steps' effects arrive. Each is noted as `WORKFLOW/WHAT`, in order. */
export interface Receivers extends Disposable {
  /** An HTTP server that pods can reach. */
  readonly url: string;
  readonly requests: readonly string[];
  appended(): Promise<string[]>;
}

export async function startReceivers(node: NodeCluster, { client }: WorkflowCluster): Promise<Receivers> {
  const requests: string[] = [];
  const server = createServer(({ method, url = '' }, response) => {
    requests.push(url.slice(1));
    // A slow answer gives a fault the time to come between a POST and its result.
    setTimeout(() => response.end(), method === 'POST' ? 2000 : 0);
  });
  const port = await listenOnLoopback(server);
  await node.exposePort(port);
  const target = { resource: await client.discovery.resolveType('sa'), namespace: 'default', name: ledger };
  await client.create(target, { metadata: { name: ledger }, imagePullSecrets: [{ name: 'first' }] });
  return {
    url: `http://${network.nodeAddress}:${port}`,
    requests,
    async appended() {
      const items = listAt(await client.get(target, { retryForever: true }), 'imagePullSecrets');
      return items.slice(1).map((item) => textAt(item, 'name')?.replace('.', '/') ?? '');
    },
    [Symbol.dispose]: () => server.close().closeAllConnections(),
  };
}
