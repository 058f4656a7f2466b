import { HelmCluster } from '@belay/helm-recovery';
import type { Cluster } from '../cluster.ts';

/** Helm, held to a run's own cluster and identity. Rejects if there is no `helm` to drive. */
export async function openHelmForSteps({ kubeconfig, context }: Cluster): Promise<HelmCluster> {
  const env = Object.entries(process.env).filter(([name]) => !/^HELM_(KUBE|NAMESPACE$)/.test(name));
  const cluster = await HelmCluster.open({ kubeconfig, context, env: Object.fromEntries(env) });
  await cluster.expectHelm().catch(async (error: unknown) => {
    await cluster.close();
    throw error;
  });
  return cluster;
}
