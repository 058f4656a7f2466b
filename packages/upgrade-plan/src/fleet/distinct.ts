// Two entries for one cluster would overwrite each other's values, and put it in two waves.
import { BelayError, textAt } from '@belay/core';
import { ignoreStatus, type HelmCluster } from '@belay/helm-recovery';
import type { FleetMember } from './member.ts';

/** Finds the contexts that have the same address. Sends nothing. */
export function expectDistinctServers(members: readonly FleetMember[]): void {
  const contexts = new Map<string, string>();
  for (const { context, cluster } of members) {
    const { server, serverName, proxy } = cluster.access.endpoint;
    const address = (URL.canParse(server) ? new URL(server).href : server).replace(/\/$/, '');
    claim(contexts, JSON.stringify([address, serverName, proxy]), context, 'they have the same address');
  }
}

/** Finds the contexts that reach one cluster at different addresses. */
export class ClusterIdentities {
  readonly #contexts = new Map<string, string>();

  /** Passes for a user who may not read the namespace kube-system. */
  async expectDistinct(context: string, cluster: HelmCluster, signal: AbortSignal): Promise<void> {
    const path = '/api/v1/namespaces/kube-system';
    const found = await cluster.client.request({ path, signal }).catch(ignoreStatus(403, 404));
    const uid = textAt(found, 'metadata', 'uid');
    if (uid) claim(this.#contexts, uid, context, 'the namespace kube-system has the same UID in both');
  }
}

function claim(contexts: Map<string, string>, key: string, context: string, evidence: string): void {
  const first = contexts.get(key) ?? context;
  contexts.set(key, first);
  if (first !== context)
    throw new BelayError('InvalidPlan', `the contexts ${first} and ${context} are one cluster: ${evidence}`, {
      remedy: "Keep one of them in 'clusters', or fix the kubeconfig.",
    });
}
