import { hasFinding, lacksNamespace, listReleases, readKubeVersion } from '@belay/helm-recovery';
import { exitStatus, type ExitStatus } from '../exit-status.ts';
import { openHelmCluster, readClusterFlags } from '../helm/cluster.ts';
import { usage } from '../helm/policy.ts';
import { problemLines } from '../helm/reports.ts';
import type { CommonOptions } from '../options.ts';
import { table } from '../table.ts';
import type { Terminal } from '../terminal.ts';

export interface ReleasesOptions extends CommonOptions {
  readonly allNamespaces?: boolean | undefined;
  readonly kubeVersion?: string | undefined;
  readonly check?: boolean | undefined;
}

export async function releases(
  args: string[],
  options: ReleasesOptions,
  terminal: Terminal,
): Promise<ExitStatus> {
  const line = readClusterFlags(args);
  const { allNamespaces, kubeVersion } = options;
  if (kubeVersion !== undefined) readKubeVersion(kubeVersion);
  await using cluster = await openHelmCluster(options, line);
  const reports = await listReleases(cluster, {
    allNamespaces,
    kubeVersion,
    onWarning: (warning) => terminal.warning(warning),
  });
  const { client, namespace } = cluster;
  // Otherwise a mistyped name would pass a pipeline's check.
  if (
    options.check &&
    !allNamespaces &&
    reports.length === 0 &&
    (await lacksNamespace({ client, namespace, calls: {} }))
  )
    throw usage(`the namespace ${namespace} does not exist`, 'Check its name, or add -A for all.');
  const affected = reports.filter(hasFinding).length;

  if (options.output === 'json')
    terminal.json({ kubeVersion, releases: reports, warnings: terminal.warnings });
  else if (reports.length === 0)
    terminal.note(`No releases in ${allNamespaces ? 'any namespace' : cluster.namespace}.`);
  else {
    const rows = reports.map(({ namespace, name, revision, state, chart = '', updated = '' }) => [
      namespace,
      name,
      String(revision),
      state,
      chart,
      updated,
    ]);
    const problems = reports.flatMap(problemLines);
    terminal.result(table([['NAMESPACE', 'NAME', 'REVISION', 'STATE', 'CHART', 'UPDATED'], ...rows]));
    if (problems.length > 0) terminal.result(['', ...problems]);
    if (kubeVersion !== undefined)
      terminal.result([
        '',
        `Releases with a finding on Kubernetes ${kubeVersion}: ${affected} of ${reports.length}.`,
      ]);
  }
  return options.check && affected > 0 ? exitStatus.failed : exitStatus.done;
}
