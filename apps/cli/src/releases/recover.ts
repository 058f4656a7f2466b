import { recoverRelease, type RecoverOptions } from '@belay/helm-recovery';
import { exitStatus, type ExitStatus } from '../exit-status.ts';
import { openHelmCluster, readClusterFlags } from '../helm/cluster.ts';
import { optionalDuration, usage } from '../helm/policy.ts';
import { problemLines } from '../helm/reports.ts';
import { listenForInterrupts } from '../interrupts.ts';
import type { CommonOptions } from '../options.ts';
import type { Terminal } from '../terminal.ts';

/** The library's options, with durations as the user typed them. */
export interface RecoverCommandOptions
  extends CommonOptions, Omit<RecoverOptions, 'timeout' | 'staleAfter' | 'namespace'> {
  readonly timeout?: string | undefined;
  readonly staleAfter?: string | undefined;
}

export async function recover(
  args: string[],
  options: RecoverCommandOptions,
  terminal: Terminal,
): Promise<ExitStatus> {
  const line = readClusterFlags(args, 1);
  const { rollback, hooks, allowDataLoss, dryRun = false } = options;
  const [staleAfter, timeout] = [options.staleAfter, options.timeout].map(optionalDuration);
  if (!rollback && (!hooks || allowDataLoss || timeout !== undefined)) {
    throw usage('--no-hooks, --timeout and --allow-data-loss are for a rollback', 'Add --rollback.');
  }

  await using cluster = await openHelmCluster(options, line);
  using interrupts = listenForInterrupts();
  const recovery = await recoverRelease(cluster, line.operands[0] ?? '', {
    ...options,
    namespace: cluster.namespace,
    timeout,
    staleAfter,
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
