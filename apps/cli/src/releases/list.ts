import { listReleases } from '@belay/helm-recovery';
import { exitStatus, type ExitStatus } from '../exit-status.ts';
import { openHelmCluster, readClusterFlags } from '../helm/cluster.ts';
import { problemLines } from '../helm/reports.ts';
import type { CommonOptions } from '../options.ts';
import { table } from '../table.ts';
import type { Terminal } from '../terminal.ts';

export interface ReleasesOptions extends CommonOptions {
  readonly allNamespaces?: boolean | undefined;
}

export async function releases(
  args: string[],
  options: ReleasesOptions,
  terminal: Terminal,
): Promise<ExitStatus> {
  const line = readClusterFlags(args);
  await using cluster = await openHelmCluster(options, line);
  const { allNamespaces } = options;
  const reports = await listReleases(cluster, {
    allNamespaces,
    onWarning: (warning) => terminal.warning(warning),
  });

  if (options.output === 'json') terminal.json({ releases: reports, warnings: terminal.warnings });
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
  }
  return exitStatus.done;
}
