import { hasFinding, lacksNamespace, listReleases, readKubeVersion } from '@belay/helm-recovery';
import { exitStatus, type ExitStatus } from '../exit-status.ts';
import { showReport, type ClusterReader, type ClusterReport } from '../helm/cluster-report.ts';
import { openHelmCluster, readClusterFlags } from '../helm/cluster.ts';
import { usage } from '../helm/policy.ts';
import { problemLines } from '../helm/reports.ts';
import type { CommonOptions } from '../options.ts';
import { forContext } from '../several-contexts.ts';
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
  if (options.kubeVersion !== undefined) readKubeVersion(options.kubeVersion);
  if (options.contexts === undefined) {
    await using cluster = await openHelmCluster(options, line);
    const onWarning = (warning: string): void => terminal.warning(warning);
    return showReport(await list({ cluster, onWarning }, options), options, terminal);
  }
  const { openClusters, readClusters, showReports } = await import('../helm/across-clusters.ts');
  const targets = options.contexts.map((context) => ({ target: forContext(options, context) }));
  await using clusters = await openClusters(targets, line);
  const reports = await readClusters(clusters, terminal, (reader) => list(reader, options));
  return showReports(reports, options, terminal);
}

async function list(
  { cluster, onWarning }: ClusterReader,
  { allNamespaces, kubeVersion, check }: ReleasesOptions,
): Promise<ClusterReport> {
  const reports = await listReleases(cluster, { allNamespaces, kubeVersion, onWarning });
  const where = { client: cluster.client, namespace: cluster.namespace, calls: {} };
  // Otherwise a mistyped name would pass a pipeline's check.
  if (check && !allNamespaces && reports.length === 0 && (await lacksNamespace(where)))
    throw usage(`the namespace ${where.namespace} does not exist`, 'Check its name, or add -A for all.');
  const affected = reports.filter(hasFinding).length;
  const rows = reports.map(({ namespace, name, revision, state, chart = '', updated = '' }) => [
    namespace,
    name,
    String(revision),
    state,
    chart,
    updated,
  ]);
  const problems = reports.flatMap(problemLines);
  const total = `Releases with a finding on Kubernetes ${kubeVersion}: ${affected} of ${reports.length}.`;
  return {
    status: check && affected > 0 ? exitStatus.failed : exitStatus.done,
    document: { kubeVersion, releases: reports },
    lines: [
      ...table([['NAMESPACE', 'NAME', 'REVISION', 'STATE', 'CHART', 'UPDATED'], ...rows]),
      ...(problems.length > 0 ? ['', ...problems] : []),
      ...(kubeVersion === undefined ? [] : ['', total]),
    ],
    note:
      reports.length > 0
        ? undefined
        : `No releases in ${allNamespaces ? 'any namespace' : cluster.namespace}.`,
  };
}
