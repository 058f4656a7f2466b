import { formatDuration } from '@belay/core';
import { readHelmCommandLine, rollBackRelease } from '@belay/helm-recovery';
import { exitStatus, type ExitStatus } from '../exit-status.ts';
import { openHelmCluster } from '../helm/cluster.ts';
import { readPolicy, usage, type PolicyOptions } from '../helm/policy.ts';
import { diffOf, withoutDiffs } from '../helm/reports.ts';
import { listenForInterrupts } from '../interrupts.ts';
import type { CommonOptions } from '../options.ts';
import type { Terminal } from '../terminal.ts';

export interface RollbackCommandOptions extends CommonOptions, Omit<PolicyOptions, 'recovery' | 'showNotes'> {
  readonly allowFailed?: boolean | undefined;
  readonly dryRun?: boolean | undefined;
}

export async function rollback(
  args: string[],
  options: RollbackCommandOptions,
  terminal: Terminal,
): Promise<ExitStatus> {
  const line = readHelmCommandLine(args);
  const policy = readPolicy(options);
  const [name, revision = '0', ...extra] = line.operands;
  if (name === undefined || extra.length > 0)
    throw usage('belay rollback takes a release, and perhaps a revision', 'Add --help to see the usage.');
  if (!/^\d{1,9}$/.test(revision))
    throw usage(`'${revision}' is not a revision`, 'Give a number that helm history lists.');

  const startedAt = Date.now();
  await using cluster = await openHelmCluster(options, line);
  using interrupts = listenForInterrupts();
  const subject = `${cluster.namespace}/${name}`;
  const result = await rollBackRelease(cluster, name, {
    ...policy,
    // To Helm too, 0 means the previous revision.
    revision: Number(revision) || undefined,
    allowFailed: options.allowFailed,
    helmArgs: line.helmArgs,
    dryRun: options.dryRun === true || line.dryRun,
    signal: interrupts.first,
    onProgress: (message) => terminal.note(`${subject}: ${message}`),
    onWarning: (warning) => terminal.warning(warning),
  });

  const { warnings } = terminal;
  const back = `back to revision ${result.target}`;
  if (options.output === 'json')
    terminal.json({
      ...result,
      ...('changes' in result && { changes: withoutDiffs(result.changes) }),
      warnings,
    });
  else if (result.action === 'skip' || result.action === 'skipped')
    terminal.result([`${subject} is already rolled ${back}. To go to another revision, give its number.`]);
  else if ('changes' in result) {
    const { changes } = result;
    terminal.result([
      ...diffOf(changes),
      `${subject}: would roll ${back}; objects that differ: ${new Set(changes.map(({ object }) => object)).size}`,
    ]);
  } else {
    const took = formatDuration(Date.now() - startedAt);
    terminal.result([`${subject} is rolled ${back}: revision ${result.revision} deployed after ${took}.`]);
  }
  return exitStatus.done;
}
