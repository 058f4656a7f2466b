import { nodeKubeconfig } from '@belay/certificates';
import { ignoreCode, type HelmCluster, type HelmCommandLine } from '@belay/helm-recovery';
import type { Plan } from '@belay/upgrade-plan';
import { openHelmCluster } from '../helm/cluster.ts';
import type { PlanFileOptions } from '../plans/load.ts';
import type { Terminal } from '../terminal.ts';

/** Unless a flag chooses the cluster, a plan of control-plane nodes is about their cluster, and never about another. */
export async function openPlanCluster(
  options: PlanFileOptions,
  line: HelmCommandLine,
  plan: Plan,
  terminal: Terminal,
): Promise<HelmCluster> {
  const { kubeconfig, context, server } = line.cluster;
  const isChosen = [options.kubeconfig, options.context, kubeconfig, context, server].some(Boolean);
  if (isChosen || !plan.controlPlaneNodes?.length) return openHelmCluster(options, line);
  await using usual = await openHelmCluster(options, line).catch(ignoreCode('InvalidKubeconfig'));
  const own = await nodeKubeconfig(plan, options.plan, usual?.access);
  if (own !== undefined) terminal.note(`Using ${own}, since no default kubeconfig is of this cluster.`);
  return await openHelmCluster({ ...options, kubeconfig: own }, line);
}
