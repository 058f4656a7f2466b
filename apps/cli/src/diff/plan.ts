import { dirname, resolve } from 'node:path';
import { errorCodes, type Problem } from '@belay/core';
import type { HelmCommandLine } from '@belay/helm-recovery';
import {
  diffPlan,
  loadComponents,
  mergeProblems,
  SharedSources,
  type LoadedComponent,
} from '@belay/upgrade-plan';
import { exitStatus, type ExitStatus } from '../exit-status.ts';
import { openClusters, readClusters, showReports } from '../helm/across-clusters.ts';
import { showReport, type ClusterReader, type ClusterReport } from '../helm/cluster-report.ts';
import { openHelmCluster } from '../helm/cluster.ts';
import { loadSelection, type PlanFileOptions, type SelectionOptions } from '../plans/load.ts';
import { warnOnce } from '../plans/warnings.ts';
import type { Terminal } from '../terminal.ts';
import { describeDiffs, recordOf } from './report.ts';

/** `belay diff --plan` */
export async function diffOfPlan(
  line: HelmCommandLine,
  options: PlanFileOptions & SelectionOptions & { readonly exitCode?: boolean | undefined },
  terminal: Terminal,
): Promise<ExitStatus> {
  const { targets, isForSeveral, reject } = await loadSelection(options, line, terminal);
  const source = { folder: dirname(resolve(options.plan)), isUnchecked: true };
  if (!isForSeveral) {
    const [{ plan, target }] = targets;
    await using cluster = await openHelmCluster(target, line);
    await cluster.warmUp();
    const { loaded, problems } = await loadComponents(cluster, plan.components, source);
    if (loaded === undefined) throw reject(problems);
    const onWarning = (warning: string, component?: string): void => warnOnce(terminal, warning, component);
    return showReport(await compare({ cluster, onWarning }, loaded, options.exitCode), options, terminal);
  }
  await using clusters = await openClusters(targets, line);
  const shared = new SharedSources(clusters.all[0].connection, source.folder);
  const found = new Map<string, readonly Problem[]>();
  const reports = await readClusters(clusters, terminal, async (reader, { context, plan }) => {
    const { loaded = [], problems } = await loadComponents(reader.cluster, plan.components, {
      ...source,
      shared,
    });
    found.set(context, problems);
    return compare(reader, loaded, options.exitCode);
  });
  const problems = mergeProblems(
    reports.map(({ context }) => ({ context, problems: found.get(context) ?? [] })),
  );
  if (problems.length > 0) throw reject(problems);
  return showReports(reports, options, terminal);
}

async function compare(
  { cluster, onWarning }: ClusterReader,
  loaded: readonly LoadedComponent[],
  exitCode: boolean | undefined,
): Promise<ClusterReport> {
  for (const { component, asWritten } of loaded)
    for (const warning of asWritten.warnings) onWarning(warning, component.id);
  // Otherwise every component would fail alike on a cluster that cannot be reached.
  await cluster.kubernetesVersion({});

  const diffs = await diffPlan(loaded, (component, warning) => onWarning(warning, component));
  const differs = diffs.some((each) => 'differs' in each && each.differs);
  const failures = new Set(diffs.flatMap((each) => ('error' in each ? errorCodes[each.error.code] : [])));
  const status =
    failures.size === 0 ? 'done' : failures.size === 1 && failures.has('other') ? 'busy' : 'failed';
  const verdict = status === 'done' && exitCode && differs ? 'failed' : status;
  return {
    status: exitStatus[failures.has('input') ? 'badInput' : verdict],
    document: { status, differs, components: diffs.map(recordOf) },
    lines: describeDiffs(diffs),
  };
}
