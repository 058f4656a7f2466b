import { resolve } from 'node:path';
import { formatDuration } from '@belay/core';
import type { HelmCommandLine } from '@belay/helm-recovery';
import {
  blockedFleet,
  prepareFleet,
  previewFleet,
  runFleet,
  verdictOfFleet,
  type ClusterOutcome,
  type FleetMember,
  type FleetOptions,
  type PreparedFleet,
} from '@belay/upgrade-plan';
import { exitStatus, type ExitStatus } from '../exit-status.ts';
import { openClusters, type Opened } from '../helm/clusters.ts';
import { plainView } from '../progress/plain-view.ts';
import { StepTree } from '../progress/step-tree.ts';
import type { Terminal } from '../terminal.ts';
import { clusterRecord, describeFleet } from './fleet-summary.ts';
import type { LoadedTargets, PlanTarget } from './load.ts';
import { showRemarks } from './remarks.ts';
import { stopOnInterrupt } from './stopping.ts';
import type { PlanOptions } from './options.ts';
import { warnOnce } from './warnings.ts';

/** `belay upgrade --plan`, for a plan that has `clusters`. */
export async function upgradeFleet(
  { targets, reject }: LoadedTargets,
  line: HelmCommandLine,
  { plan: file, policy, dryRun, output }: PlanOptions,
  terminal: Terminal,
): Promise<ExitStatus> {
  const startedAt = Date.now();
  await using clusters = await openClusters(targets, line);
  const [first, ...others] = clusters.all;
  const lastMessages = new Map<string, string>();
  const options: FleetOptions = {
    planFile: resolve(file),
    policy,
    onProgress: (subject, message) => {
      if (lastMessages.get(subject) !== message) terminal.note(`${subject}: ${message}`);
      lastMessages.set(subject, message);
    },
    onWarning: (subject, warning) => warnOnce(terminal, warning, subject),
    onInspected: (context, ready) => showRemarks(ready, terminal, context),
  };
  warnOfSkippedWaves(targets, terminal);
  // Until a cluster starts, a signal may simply end the process: the watchdogs remove the copied inputs.
  const { fleet, problems } = await prepareFleet([memberOf(first), ...others.map(memberOf)], {
    ...options,
    dryRun,
  });
  if (fleet === undefined) throw reject(problems);

  const blocked = blockedFleet(fleet.members);
  if (blocked) terminal.error('a release is in a state that only you can resolve; nothing was changed');
  const outcomes = blocked ?? (dryRun ? previewFleet(fleet) : await execute(fleet, options, terminal));
  const status = verdictOfFleet(outcomes);
  if (output === 'json')
    terminal.json({ status, dryRun, clusters: outcomes.map(clusterRecord), warnings: terminal.warnings });
  else {
    const done = outcomes.filter((outcome) => outcome.status === 'done').length;
    terminal.result([
      ...describeFleet(fleet.members, outcomes, dryRun),
      dryRun
        ? 'This was a dry run; nothing was changed, and no check was run.'
        : `${done} of ${outcomes.length} clusters done after ${formatDuration(Date.now() - startedAt)}.`,
    ]);
  }
  return exitStatus[status];
}

function memberOf({ context, connection, cluster, plan }: Opened<PlanTarget>): FleetMember {
  if (cluster === undefined) throw new Error(`${context} is not a cluster of the fleet`);
  return { context, wave: cluster.wave, cluster: connection, components: plan.components };
}

function warnOfSkippedWaves(targets: LoadedTargets['targets'], terminal: Terminal): void {
  const picked = new Set(targets.map(({ cluster }) => cluster));
  const last = targets.at(-1)?.cluster?.wave.index ?? 0;
  const skipped = targets[0].plan.clusters.filter(
    (cluster) => cluster.wave.index < last && !picked.has(cluster),
  );
  if (skipped.length > 0)
    terminal.warning(
      `this run leaves out ${skipped.map(({ context }) => context).join(', ')} of an earlier wave, and waits for no upgrade, pause or check there.`,
    );
}

async function execute(
  fleet: PreparedFleet,
  options: FleetOptions,
  terminal: Terminal,
): Promise<ClusterOutcome[]> {
  for (const { context, outage } of fleet.members)
    if (outage) terminal.warning(`${context}: ${outage.reason}. It is awaited when its wave comes.`);
  using interrupts = stopOnInterrupt(terminal);
  return await runFleet(fleet, {
    ...options,
    signal: interrupts.first,
    storeFor: (context) => {
      const tree = new StepTree(context);
      const view = plainView(tree, terminal, { now: Date.now, formatDuration, isAlone: false });
      return { save: (changed) => view.show(tree.update(changed, Date.now())) };
    },
  });
}
