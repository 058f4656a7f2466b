import { formatDuration } from '@belay/core';
import { prepareUpgrade, previewUpgrade, upgradeRelease } from '@belay/helm-recovery';
import { exitStatus, type ExitStatus } from '../exit-status.ts';
import { openHelmCluster } from '../helm/cluster.ts';
import { readPolicy, usage, type PolicyOptions } from '../helm/policy.ts';
import { readUpgradeLine, releaseAndChart, type ReleaseOrPlanOptions } from '../helm/release-or-plan.ts';
import { diffOf, notesOf, withoutDiffs } from '../helm/reports.ts';
import { listenForInterrupts } from '../interrupts.ts';
import type { CommonOptions } from '../options.ts';
import type { Terminal } from '../terminal.ts';

export { attachValues } from '@belay/helm-recovery';

export interface UpgradeOptions extends CommonOptions, PolicyOptions, ReleaseOrPlanOptions {
  readonly dryRun?: boolean | undefined;
}

export async function upgrade(
  args: string[],
  options: UpgradeOptions,
  terminal: Terminal,
): Promise<ExitStatus> {
  const line = readUpgradeLine(args);
  const policy = readPolicy(options);
  const dryRun = options.dryRun === true || line.dryRun;
  if (options.showNotes && line.helmArgs.includes('--hide-notes=true'))
    throw usage('--show-notes and --hide-notes contradict each other', 'Give one.');
  if (options.plan !== undefined) {
    const { upgradePlan } = await import('../plans/upgrade.ts');
    return upgradePlan(line, { ...options, plan: options.plan, dryRun, policy }, terminal);
  }
  const { name, chart } = releaseAndChart('upgrade', line, options);

  const startedAt = Date.now();
  await using cluster = await openHelmCluster(options, line);
  await cluster.warmUp();
  // Until Helm is started, a signal may simply end us: the watchdog removes the copies of the inputs.
  const prepared = await prepareUpgrade(cluster, { name, chart, helmArgs: line.helmArgs });
  const onWarning = (warning: string): void => terminal.warning(warning);
  const { warnings } = terminal;
  prepared.warnings.forEach(onWarning);
  const subject = `${prepared.release.namespace}/${name}`;

  if (dryRun) {
    const { action, changes, notes } = await previewUpgrade(prepared, { onWarning, notes: policy.notes });
    if (options.output === 'json')
      terminal.json({ dryRun, ...prepared.release, action, changes: withoutDiffs(changes), notes, warnings });
    else
      terminal.result([
        ...diffOf(changes),
        ...notesOf({ ...prepared.release, notes }),
        `${subject}: would ${action}; objects that differ: ${changes.length}`,
      ]);
    return exitStatus.done;
  }

  using interrupts = listenForInterrupts();
  const onProgress = (message: string): void => terminal.note(`${subject}: ${message}`);
  const result = await upgradeRelease(prepared, {
    ...policy,
    signal: interrupts.first,
    onProgress,
    onWarning,
  });
  const took = formatDuration(Date.now() - startedAt);
  if (options.output === 'json') terminal.json({ ...result, warnings });
  else
    terminal.result([
      ...notesOf(result),
      `${subject} is ${result.action}: revision ${result.revision} deployed after ${took}.`,
    ]);
  return exitStatus.done;
}
