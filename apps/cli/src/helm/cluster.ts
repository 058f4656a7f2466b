import { BelayError } from '@belay/core';
import { HelmCluster, type HelmCommandLine } from '@belay/helm-recovery';
import type { CommonOptions } from '../options.ts';

/** The cluster that Helm would use, given Belay's own options and Helm's. */
export function openHelmCluster(options: CommonOptions, { cluster }: HelmCommandLine): Promise<HelmCluster> {
  if (options.context !== undefined && cluster.context && cluster.context !== options.context) {
    throw new BelayError('Usage', '--context and --kube-context name different contexts', {
      remedy: 'Give one.',
    });
  }
  return HelmCluster.open({
    ...cluster,
    kubeconfig: options.kubeconfig ?? cluster.kubeconfig,
    context: options.context ?? cluster.context,
    namespace: options.namespace ?? cluster.namespace,
  });
}

/** For a command that takes, of Helm's flags, only those that choose the cluster. */
export function expectOnlyClusterFlags(
  { helmArgs, dryRun, operands }: HelmCommandLine,
  operandCount: number,
): void {
  const flag = dryRun ? '--dry-run' : helmArgs[0]?.replace(/=.*/s, '');
  if (flag === undefined && operands.length === operandCount) return;
  const reason =
    flag === undefined
      ? `expected ${operandCount || 'no'} argument, and got ${operands.length}`
      : `${flag} has no meaning here`;
  throw new BelayError('Usage', reason, { remedy: 'Add --help to see the usage.' });
}
