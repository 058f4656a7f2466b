import { diffRelease, prepareUpgrade, SharedInputs, type UpgradeRequest } from '@belay/helm-recovery';
import { exitStatus, type ExitStatus } from '../exit-status.ts';
import { showReport, type ClusterReader, type ClusterReport } from '../helm/cluster-report.ts';
import { openHelmCluster } from '../helm/cluster.ts';
import { readUpgradeLine, releaseAndChart, type ReleaseOrPlanOptions } from '../helm/release-or-plan.ts';
import type { CommonOptions } from '../options.ts';
import { warnOnce } from '../plans/warnings.ts';
import { forContext } from '../several-contexts.ts';
import type { Terminal } from '../terminal.ts';
import { describeReleaseDiff, recordOf } from './report.ts';

export interface DiffOptions extends CommonOptions, ReleaseOrPlanOptions {
  readonly exitCode?: boolean | undefined;
}

/** `belay diff` */
export async function diff(args: string[], options: DiffOptions, terminal: Terminal): Promise<ExitStatus> {
  const line = readUpgradeLine(args);
  const { plan, contexts, exitCode } = options;
  if (plan !== undefined) return (await import('./plan.ts')).diffOfPlan(line, { ...options, plan }, terminal);
  const request = { ...releaseAndChart('diff', line, options), helmArgs: line.helmArgs };
  if (contexts === undefined) {
    await using cluster = await openHelmCluster(options, line);
    const onWarning = (warning: string): void => warnOnce(terminal, warning);
    return showReport(await compare({ cluster, onWarning }, request, exitCode), options, terminal);
  }
  const { openClusters, readClusters, showReports } = await import('../helm/across-clusters.ts');
  await using clusters = await openClusters(
    contexts.map((context) => ({ target: forContext(options, context) })),
    line,
  );
  const { connection } = clusters.all[0];
  const shared = { ...request, shared: new SharedInputs(connection) };
  // An input that is missing is the same error for all.
  await prepareUpgrade(connection, shared);
  const reports = await readClusters(clusters, terminal, (reader) => compare(reader, shared, exitCode));
  return showReports(reports, options, terminal);
}

async function compare(
  { cluster, onWarning }: ClusterReader,
  request: UpgradeRequest,
  exitCode: boolean | undefined,
): Promise<ClusterReport> {
  await cluster.warmUp();
  const upgrade = await prepareUpgrade(cluster, request);
  for (const warning of upgrade.warnings) onWarning(warning);
  const { action, differs, changes } = await diffRelease(upgrade, { onWarning });
  const result = { ...upgrade.release, action, differs, changes };
  const status = exitCode && differs ? exitStatus.failed : exitStatus.done;
  return { status, document: recordOf(result), lines: describeReleaseDiff(result) };
}
