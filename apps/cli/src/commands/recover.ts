import { BelayError } from '@belay/core';
import { readHelmCommandLine, recoverRelease } from '@belay/helm-recovery';
import { exitStatus, type ExitStatus } from '../exit-status.ts';
import { expectOnlyClusterFlags, openHelmCluster } from '../helm/cluster.ts';
import { optionalDuration } from '../helm/policy.ts';
import { problemLines } from '../helm/reports.ts';
import { listenForInterrupts } from '../interrupts.ts';
import type { CommonOptions } from '../options.ts';
import type { Terminal } from '../terminal.ts';

export interface RecoverOptions extends CommonOptions {
  readonly rollback?: boolean | undefined;
  readonly hooks: boolean;
  readonly timeout?: string | undefined;
  readonly allowDataLoss?: boolean | undefined;
  readonly revive?: boolean | undefined;
  readonly migrateApis?: boolean | undefined;
  readonly staleAfter?: string | undefined;
  readonly dryRun?: boolean | undefined;
}

export async function recover(
  args: string[],
  options: RecoverOptions,
  terminal: Terminal,
): Promise<ExitStatus> {
  const line = readHelmCommandLine(args);
  expectOnlyClusterFlags(line, 1);
  const { rollback, hooks, allowDataLoss, revive, migrateApis, dryRun = false } = options;
  const [staleAfter, timeout] = [options.staleAfter, options.timeout].map(optionalDuration);
  if (!rollback && (!hooks || allowDataLoss || timeout !== undefined)) {
    throw new BelayError('Usage', '--no-hooks, --timeout and --allow-data-loss are for a rollback', {
      remedy: 'Add --rollback.',
    });
  }

  await using cluster = await openHelmCluster(options, line);
  using interrupts = listenForInterrupts();
  const recovery = await recoverRelease(cluster, line.operands[0] ?? '', {
    rollback,
    hooks,
    timeout,
    allowDataLoss,
    revive,
    migrateApis,
    staleAfter,
    dryRun,
    signal: interrupts.first,
    onProgress: (message) => terminal.note(message),
    onWarning: (warning) => terminal.warning(warning),
  });

  const { actions, release } = recovery;
  const subject = `${release.namespace}/${release.name}`;
  if (options.output === 'json') terminal.json({ dryRun, ...recovery, warnings: terminal.warnings });
  else if (dryRun && actions.length > 0)
    terminal.result(actions.map((action) => `${subject}: would ${action}`));
  else {
    const done = actions.length > 0 ? 'is recovered' : 'needs no repair';
    const headline = release.blocked ? 'still cannot be upgraded' : done;
    const state =
      release.state === 'failed' && !release.blocked
        ? 'is marked failed, which blocks nothing'
        : `is ${release.state}`;
    terminal.result([
      `${subject} ${headline}: revision ${release.revision} ${state}.`,
      ...problemLines(release),
    ]);
  }
  return release.blocked && !dryRun ? exitStatus.failed : exitStatus.done;
}
