import {
  hasFinding,
  readHelmCommandLine,
  readKubeVersion,
  recoverRelease,
  recoverReleases,
  type RecoverOptions,
  type Recovery,
  type RecoveryOutcome,
} from '@belay/helm-recovery';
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
  readonly all?: boolean | undefined;
  readonly allNamespaces?: boolean | undefined;
  readonly timeout?: string | undefined;
  readonly staleAfter?: string | undefined;
}

export async function recover(
  args: string[],
  options: RecoverCommandOptions,
  terminal: Terminal,
): Promise<ExitStatus> {
  checkUsage(readHelmCommandLine(args).operands, options);
  const line = readClusterFlags(args, options.all ? 0 : 1);
  const { dryRun = false } = options;
  const [staleAfter, timeout] = [options.staleAfter, options.timeout].map(optionalDuration);

  await using cluster = await openHelmCluster(options, line);
  using interrupts = listenForInterrupts();
  const settings = {
    ...options,
    namespace: cluster.namespace,
    timeout,
    staleAfter,
    signal: interrupts.first,
    onProgress: (message: string) => terminal.note(message),
    onWarning: (warning: string) => terminal.warning(warning),
  };
  if (options.all) return reportAll(await recoverReleases(cluster, settings), options, terminal);

  const recovery = await recoverRelease(cluster, line.operands[0] ?? '', settings);
  if (options.output === 'json') terminal.json({ dryRun, ...recovery, warnings: terminal.warnings });
  else terminal.result(linesOf(recovery, options));
  return isUnfinished(recovery) && !dryRun ? exitStatus.failed : exitStatus.done;
}

function checkUsage(operands: readonly string[], options: RecoverCommandOptions): void {
  const { all, rollback, kubeVersion } = options;
  if (operands.length > 0 === (all === true))
    throw usage('belay recover takes either a release or --all', 'Add --help to see the usage.');
  if (options.allNamespaces && !all) throw usage('-A is for --all', "Give the release's namespace with -n.");
  if (all && (rollback || options.revive))
    throw usage('--rollback and --revive are for one release', 'Name it instead of --all.');
  if (!rollback && (!options.hooks || options.allowDataLoss || options.timeout !== undefined))
    throw usage('--no-hooks, --timeout and --allow-data-loss are for a rollback', 'Add --rollback.');
  if (kubeVersion === undefined) return;
  if (!options.migrateApis) throw usage('--kube-version is for a migration', 'Add --migrate-apis.');
  readKubeVersion(kubeVersion);
}

function isUnfinished({ release, postponed }: Recovery): boolean {
  return release.blocked || postponed.length > 0;
}

function linesOf(recovery: Recovery, { dryRun, kubeVersion }: RecoverCommandOptions): string[] {
  const { actions, postponed, release } = recovery;
  const subject = `${release.namespace}/${release.name}`;
  if (dryRun && actions.length > 0) {
    const waits = postponed.map((reason) => `wait until the cluster is upgraded: ${reason}`);
    return [...actions, ...waits].map((action) => `${subject}: would ${action}`);
  }
  const done = actions.length > 0 ? 'is recovered' : 'needs no repair';
  const unfinished =
    postponed.length > 0 ? `is not ready for Kubernetes ${kubeVersion} yet` : 'still cannot be upgraded';
  const state =
    release.state === 'failed' && !release.blocked
      ? 'is marked failed, which blocks nothing'
      : `is ${release.state}`;
  return [
    ...actions.map((action) => `${subject}: done: ${action}`),
    `${subject} ${isUnfinished(recovery) ? unfinished : done}: revision ${release.revision} ${state}.`,
    ...problemLines(release),
  ];
}

function reportAll(
  outcomes: readonly RecoveryOutcome[],
  options: RecoverCommandOptions,
  terminal: Terminal,
): ExitStatus {
  const { dryRun = false } = options;
  const recoveries = outcomes.filter((outcome) => 'release' in outcome);
  const errors = outcomes.filter((outcome) => 'error' in outcome);
  const changed = recoveries.filter(({ actions }) => actions.length > 0);
  // After a dry run, a release that would be repaired is still blocked.
  const unfinished = recoveries.filter((each) =>
    dryRun && each.actions.length > 0 ? each.postponed.length > 0 : isUnfinished(each),
  );
  const lineOf = ({ namespace, name, error }: (typeof errors)[number]): string =>
    `${namespace}/${name}: ${error.reason.replace(/\.$/, '')}. ${error.remedy ?? ''}`.trimEnd();

  if (options.output === 'json') {
    const releases = outcomes.map((outcome) => {
      if ('release' in outcome) return outcome;
      const { code, message, object, remedy } = outcome.error;
      return { ...outcome, error: { code, message, object, remedy } };
    });
    terminal.json({ dryRun, releases, warnings: terminal.warnings });
  } else {
    const shown = recoveries.filter(({ actions, release }) => actions.length > 0 || hasFinding(release));
    const counts = `${dryRun ? 'to repair' : 'repaired'}: ${changed.length}; still blocked or not ready: ${unfinished.length + errors.length}`;
    terminal.result([
      ...shown.flatMap((recovery) => linesOf(recovery, options)),
      `Releases: ${outcomes.length}; ${counts}.`,
    ]);
  }
  for (const failure of errors) terminal.error(lineOf(failure));
  return errors.length > 0 || (unfinished.length > 0 && !dryRun) ? exitStatus.failed : exitStatus.done;
}
