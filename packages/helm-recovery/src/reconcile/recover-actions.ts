// The table of `belay recover`: from a release's state to its repairs. Pure.
import type { ErrorCode } from '@belay/core';
import { commandsFor } from '../diagnosis/commands.ts';
import { managedByController, storedElsewhere } from '../diagnosis/controllers.ts';
import { lastGoodRevision } from '../diagnosis/diagnose.ts';
import type { ReleaseProblem } from '../diagnosis/problem.ts';
import type { RecoveryState } from '../diagnosis/state.ts';
import type { ApiMigration } from '../live/api-migration.ts';
import type { History } from '../records/history.ts';
import type { Revision } from '../records/revision.ts';
import type { SessionOptions } from '../session/release-session.ts';

export interface RecoverOptions extends SessionOptions {
  readonly namespace?: string | undefined;
  /** Also go back to the last revision that really worked. */
  readonly rollback?: boolean | undefined;
  /** Keep a release whose uninstall was cut off. */
  readonly revive?: boolean | undefined;
  /** Rewrite APIs that the cluster no longer serves in the stored manifests and hooks. */
  readonly migrateApis?: boolean | undefined;
  /** For the migration: also those that this later version of Kubernetes does not serve. */
  readonly kubeVersion?: string | undefined;
  /** For the rollback: whether to run its hooks (default true), and the milliseconds that each may take. */
  readonly hooks?: boolean | undefined;
  readonly timeout?: number | undefined;
  /** Only say what would be done. It writes nothing, not even the Lease. */
  readonly dryRun?: boolean | undefined;
}

export type RecoverAction =
  | { readonly kind: 'refuse'; readonly code: ErrorCode; readonly problem: ReleaseProblem }
  | { readonly kind: 'warn'; readonly problem: ReleaseProblem }
  | { readonly kind: 'unlock' | 'relabel'; readonly revision: Revision }
  | { readonly kind: 'roll-back'; readonly target: Revision }
  | ApiMigration;

/** In order; empty when nothing is needed. */
export function recoverActionsFor(
  state: RecoveryState,
  migrations: readonly ApiMigration[],
  { revive, rollback }: RecoverOptions,
): RecoverAction[] {
  if (state.kind === 'absent') return [];
  const { history, newest: revision } = state;
  // Any write to a pending record makes its writer seem alive again, so the unlock has to be the first.
  const own = migrations.filter((migration) => migration.revision === revision);
  const others = migrations.filter((migration) => !own.includes(migration));
  const unlock: RecoverAction[] = [...others, { kind: 'unlock', revision }, ...own];
  const relabel: RecoverAction[] = [...migrations];
  if (revision.labels.status !== revision.status) relabel.push({ kind: 'relabel', revision });
  const back = (target: Revision | undefined): RecoverAction[] =>
    rollback ? rollingBack(history, target) : [];

  switch (state.kind) {
    case 'unreadable':
      return [stuck(state)];
    case 'uninstalling':
      return revive ? [...unlock, ...back(lastGoodRevision(history))] : [stuck(state)];
    case 'locked':
      return [...unlock, ...back(lastGoodRevision(history))];
    case 'failed':
    case 'superseded':
    case 'reinstall-interrupted':
      return [...relabel, ...back(lastGoodRevision(history))];
    case 'uninstalled':
      return [...relabel, ...back(undefined)];
    case 'deployed':
      return relabel;
  }
}

function rollingBack(history: History, target: Revision | undefined): RecoverAction[] {
  const elsewhere = storedElsewhere(history);
  if (elsewhere) return [stuck(elsewhere)];
  const managed = managedByController(history);
  const warnings: RecoverAction[] = managed ? [{ kind: 'warn', problem: managed }] : [];
  if (target) return [...warnings, { kind: 'roll-back', target }];
  const { belay, helm } = commandsFor(history);
  const reason = 'no revision is known to have worked and to be wanted';
  const remedy = `Unlock it with ${belay('recover', history.name)} and upgrade; or pick a revision yourself from ${helm('history', history.name)}`;
  return [...warnings, { kind: 'refuse', code: 'RollbackRefused', problem: { reason, remedy } }];
}

const stuck = (problem: ReleaseProblem): RecoverAction => ({ kind: 'refuse', code: 'ReleaseStuck', problem });
