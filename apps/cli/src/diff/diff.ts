import { dirname, resolve } from 'node:path';
import { errorCodes } from '@belay/core';
import { diffRelease, prepareUpgrade, type HelmCommandLine } from '@belay/helm-recovery';
import { exitStatus, type ExitStatus } from '../exit-status.ts';
import { openHelmCluster } from '../helm/cluster.ts';
import { readUpgradeLine, releaseAndChart, type ReleaseOrPlanOptions } from '../helm/release-or-plan.ts';
import type { CommonOptions } from '../options.ts';
import { warnOnce } from '../plans/warnings.ts';
import type { Terminal } from '../terminal.ts';
import { describeDiffs, describeReleaseDiff, recordOf } from './report.ts';

export interface DiffOptions extends CommonOptions, ReleaseOrPlanOptions {
  readonly exitCode?: boolean | undefined;
}

/** `belay diff` */
export async function diff(args: string[], options: DiffOptions, terminal: Terminal): Promise<ExitStatus> {
  const line = readUpgradeLine(args);
  if (options.plan !== undefined) return diffOfPlan(line, { ...options, plan: options.plan }, terminal);
  const request = releaseAndChart('diff', line, options);
  await using cluster = await openHelmCluster(options, line);
  await cluster.warmUp();
  const upgrade = await prepareUpgrade(cluster, { ...request, helmArgs: line.helmArgs });
  const onWarning = (warning: string): void => warnOnce(terminal, warning);
  upgrade.warnings.forEach(onWarning);
  const { action, differs, changes } = await diffRelease(upgrade, { onWarning });
  const result = { ...upgrade.release, action, differs, changes };
  if (options.output === 'json') terminal.json({ ...recordOf(result), warnings: terminal.warnings });
  else terminal.result(describeReleaseDiff(result));
  return options.exitCode && differs ? exitStatus.failed : exitStatus.done;
}

async function diffOfPlan(
  line: HelmCommandLine,
  options: DiffOptions & { readonly plan: string },
  terminal: Terminal,
): Promise<ExitStatus> {
  const [{ diffPlan, loadComponents }, { loadSelection }] = await Promise.all([
    import('@belay/upgrade-plan'),
    import('../plans/load.ts'),
  ]);
  const { plan, target, reject } = await loadSelection(options, line, terminal);
  await using cluster = await openHelmCluster(target, line);
  await cluster.warmUp();
  const folder = dirname(resolve(options.plan));
  const { loaded, problems } = await loadComponents(cluster, plan.components, { folder, isUnchecked: true });
  if (loaded === undefined) throw reject(problems);
  const onWarning = (component: string, warning: string): void => warnOnce(terminal, warning, component);
  for (const { component, asWritten } of loaded)
    for (const warning of asWritten.warnings) onWarning(component.id, warning);
  // Otherwise every component would fail alike on a cluster that cannot be reached.
  await cluster.kubernetesVersion({});

  const diffs = await diffPlan(loaded, onWarning);
  const differs = diffs.some((each) => 'differs' in each && each.differs);
  const failures = new Set(diffs.flatMap((each) => ('error' in each ? errorCodes[each.error.code] : [])));
  const status =
    failures.size === 0 ? 'done' : failures.size === 1 && failures.has('other') ? 'busy' : 'failed';
  if (options.output === 'json')
    terminal.json({ status, differs, components: diffs.map(recordOf), warnings: terminal.warnings });
  else terminal.result(describeDiffs(diffs));
  if (failures.has('input')) return exitStatus.badInput;
  return status === 'done' && options.exitCode && differs ? exitStatus.failed : exitStatus[status];
}
