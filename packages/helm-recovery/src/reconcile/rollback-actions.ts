// The table of `belay rollback`: from a release's state to the revision that it goes back to. Pure.
import { sameJson, type ErrorCode, type Json } from '@belay/core';
import { commandsFor } from '../diagnosis/commands.ts';
import { managedByController, storedElsewhere } from '../diagnosis/controllers.ts';
import type { ReleaseProblem } from '../diagnosis/problem.ts';
import type { RecoveryState } from '../diagnosis/state.ts';
import type { History } from '../records/history.ts';
import { hasWorked, isRollback, originalOf, rollbackTargetOf } from '../records/lineage.ts';
import type { Revision } from '../records/revision.ts';
import type { SessionOptions } from '../session/release-session.ts';

export interface RollbackOptions extends SessionOptions {
  readonly namespace?: string | undefined;
  /** By default the previous revision that worked, or the target of a rollback that was cut off. */
  readonly revision?: number | undefined;
  /** Go back to the revision even if it never worked. */
  readonly allowFailed?: boolean | undefined;
  /** Flags of `helm rollback`, as `--name=value`. */
  readonly helmArgs?: readonly string[] | undefined;
  /** Only say what would change. It writes nothing, not even the Lease. */
  readonly dryRun?: boolean | undefined;
}

export type RollbackAction =
  | { readonly kind: 'refuse'; readonly code: ErrorCode; readonly problem: ReleaseProblem }
  | { readonly kind: 'roll-back'; readonly target: Revision; readonly warning: ReleaseProblem | undefined }
  /** Helm has finished this very rollback, as `revision`. To go back one more would restore what it left. */
  | { readonly kind: 'finish'; readonly revision: Revision; readonly to: number };

export function rollbackActionFor(state: RecoveryState, options: RollbackOptions): RollbackAction {
  const { history } = state;
  const { belay, helm } = commandsFor(history);
  const refuse = (code: ErrorCode, reason: string, remedy: string): RollbackAction => ({
    kind: 'refuse',
    code,
    problem: { reason, remedy },
  });
  if (state.kind === 'absent') return refuse('NoSuchRelease', 'it has been uninstalled', 'Install it again.');
  const stuck = 'remedy' in state ? state : storedElsewhere(history);
  if (stuck) return refuse('ReleaseStuck', stuck.reason, stuck.remedy);

  const { newest } = state;
  const finished = state.kind === 'deployed' ? rollbackTargetOf(newest) : undefined;
  const isRepeated =
    options.revision === undefined
      ? rollbackTargetOf(originalOf(history, newest)) !== undefined
      : options.revision === finished;
  if (finished !== undefined && isRepeated) return { kind: 'finish', revision: newest, to: finished };

  const pick = `Pick a revision from: ${helm('history', history.name)}`;
  const number = options.revision ?? defaultTarget(state);
  if (number === undefined && state.kind === 'uninstalled') {
    const remedy = `To bring it back as it was: ${belay('rollback', history.name, String(newest.number))}`;
    return refuse('RollbackRefused', state.reason, remedy);
  }
  if (number === undefined) {
    const remedy = `Go forward instead, with ${belay('upgrade', history.name, 'CHART')}`;
    return refuse('RollbackRefused', 'no earlier revision is known to have worked and to be wanted', remedy);
  }
  const target = history.revisions.find((revision) => revision.number === number);
  if (target === undefined) return refuse('Usage', `it has no revision ${number}`, pick);
  if (target.body === undefined)
    return refuse('RollbackRefused', `the record of revision ${number} cannot be decoded`, pick);
  if (!hasWorked(target) && !options.allowFailed) {
    const anyway = belay('rollback', history.name, String(number), '--allow-failed');
    const reason = `revision ${number} failed or was cut off, and so is not known to work`;
    return refuse('RollbackRefused', reason, `${pick}; or, if you know that it is sound: ${anyway}`);
  }
  return { kind: 'roll-back', target, warning: managedByController(history) };
}

/** Helm takes the revision before the newest, even if that one failed, or is what a cut-off rollback was to leave. */
function defaultTarget({ kind, history, newest }: RecoveryState & { newest: Revision }): number | undefined {
  if (kind === 'uninstalled' || kind === 'reinstall-interrupted') return undefined;
  if (isRollback(newest) && !hasWorked(newest)) return rollbackTargetOf(newest) ?? copiedBy(history, newest);
  const end = kind === 'deployed' ? originalOf(history, newest).number : Infinity;
  const candidates = history.revisions.filter(({ number }) => number < end);
  // An unreadable record is not passed over: it may be the one that was meant.
  return candidates.findLast((revision) => revision.body === undefined || hasWorked(revision))?.number;
}

/** The target of a failed rollback, which is known only by what the rollback copied from it. */
function copiedBy({ revisions }: History, rollback: Revision): number | undefined {
  const contents = ({ manifest, values, hooks, body }: Revision): Json => [
    manifest,
    values,
    hooks.map((hook) => hook.manifest),
    body?.chart ?? null,
  ];
  const same = revisions.filter(
    (other) => other !== rollback && sameJson(contents(other), contents(rollback)),
  );
  return (same.findLast(hasWorked) ?? same[0])?.number;
}
