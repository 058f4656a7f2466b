import type { HelmCluster } from '@belay/helm-recovery';
import type { Cluster } from '../cluster.ts';

export interface HelmForSteps extends AsyncDisposable {
  /** Rejects if there is no `helm` to drive. */
  readonly open: () => Promise<HelmCluster>;
}

/** Helm, held to a run's own cluster and identity. Its code is loaded when it is first asked for. */
export function helmForSteps(cluster: Cluster): HelmForSteps {
  let opening: Promise<HelmCluster> | undefined;
  return {
    open: () => (opening ??= open(cluster)),
    [Symbol.asyncDispose]: async () => (await opening?.catch(() => undefined))?.close(),
  };
}

async function open({ kubeconfig, context }: Cluster): Promise<HelmCluster> {
  const recovery = await import('@belay/helm-recovery');
  const env = Object.entries(process.env).filter(([name]) => !/^HELM_(KUBE|NAMESPACE$)/.test(name));
  const cluster = await recovery.HelmCluster.open({ kubeconfig, context, env: Object.fromEntries(env) });
  await cluster.expectHelm().catch(async (error: unknown) => {
    await cluster.close();
    throw error;
  });
  return cluster;
}
