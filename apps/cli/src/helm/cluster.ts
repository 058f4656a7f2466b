import { HelmCluster, readHelmCommandLine, type HelmCommandLine } from '@belay/helm-recovery';
import type { CommonOptions } from '../options.ts';
import { tooManyContexts } from '../several-contexts.ts';
import { usage } from './policy.ts';

/** The cluster that Helm would use, given Belay's own options and Helm's. */
export function openHelmCluster(options: CommonOptions, { cluster }: HelmCommandLine): Promise<HelmCluster> {
  if (options.contexts) throw tooManyContexts(options.contexts);
  if (options.context !== undefined && cluster.context && cluster.context !== options.context) {
    throw usage('--context and --kube-context name different contexts', 'Give one.');
  }
  return HelmCluster.open({
    ...cluster,
    kubeconfig: options.kubeconfig ?? cluster.kubeconfig,
    context: options.context ?? cluster.context,
    namespace: options.namespace ?? cluster.namespace,
  });
}

/** The command line of a command that takes, of Helm's flags, only those that choose the cluster. */
export function readClusterFlags(args: readonly string[], operandCount = 0): HelmCommandLine {
  const line = readHelmCommandLine(args);
  const { helmArgs, dryRun, operands } = line;
  const flag = dryRun ? '--dry-run' : helmArgs[0]?.replace(/=.*/s, '');
  if (flag === undefined && operands.length === operandCount) return line;
  const reason =
    flag === undefined
      ? `expected ${operandCount || 'no'} argument, and got ${operands.length}`
      : `${flag} has no meaning here`;
  throw usage(reason, 'Add --help to see the usage.');
}
