// The table of `belay upgrade`: from a release's state to what is done about it. Pure.
import { managedByController, storedElsewhere } from '../diagnosis/controllers.ts';
import { diagnose, lastGoodRevision } from '../diagnosis/diagnose.ts';
import { withRemedy, type ReleaseProblem } from '../diagnosis/problem.ts';
import type { RecoveryState } from '../diagnosis/state.ts';
import type { History } from '../records/history.ts';
import type { Driver, Revision } from '../records/revision.ts';
import type { UpgradeSession } from '../session/upgrade-session.ts';

export type UpgradeAction =
  | { readonly kind: 'refuse'; readonly problem: ReleaseProblem }
  | { readonly kind: 'warn'; readonly warning: string }
  | { readonly kind: 'mark-uninstalled' | 'unlock' | 'clear-hooks'; readonly revision: Revision }
  | { readonly kind: 'check-rollback' | 'roll-back'; readonly target: Revision }
  | { readonly kind: 'check-inputs' | 'keep-rotated-values' | 'apply-crds' | 'skip-if-current' | 'deploy' };

export type UpgradeProgress = Pick<
  UpgradeSession,
  'options' | 'changed' | 'attempts' | 'unlocked' | 'rolledBack'
> & {
  readonly cluster: { readonly driver: Driver };
};

/** To be run in order. Only the last one may write a record, so the release is observed again after it. */
export function upgradeActionsFor(state: RecoveryState, progress: UpgradeProgress): UpgradeAction[] {
  const { history } = state;
  const { options, changed, unlocked, rolledBack } = progress;
  const elsewhere = storedElsewhere(history);
  if (elsewhere) return [{ kind: 'refuse', problem: elsewhere }];
  // Helm would find a broken values file only after the release had been unlocked, or rolled back.
  const checks = when(!changed, { kind: 'check-inputs' });
  const wantsRollback = options.recovery === 'rollback';
  const target = wantsRollback && !rolledBack ? lastGoodRevision(history) : undefined;

  switch (state.kind) {
    case 'uninstalling':
    case 'unreadable':
      return [{ kind: 'refuse', problem: state }];
    case 'reinstall-interrupted':
      return [{ kind: 'mark-uninstalled', revision: state.newest }];
    case 'locked':
      if (target) checks.push({ kind: 'check-rollback', target });
      return [...checks, { kind: 'unlock', revision: state.newest }];
    case 'failed':
      if (target) return [...checks, { kind: 'roll-back', target }];
      return [
        ...checks,
        ...when(!unlocked.includes(state.newest.number), { kind: 'clear-hooks', revision: state.newest }),
        ...when(wantsRollback, warn('no revision is known to have worked, so it goes forward')),
        ...deploying(history, progress),
      ];
    case 'absent':
    case 'deployed':
    case 'superseded':
    case 'uninstalled':
      return deploying(history, progress);
  }
}

function deploying(history: History, { options, attempts, cluster }: UpgradeProgress): UpgradeAction[] {
  if (attempts > 0) return [{ kind: 'deploy' }];
  const { driver, inBothDrivers } = history;
  const otherDriver = `its records are in ${driver}s, so Helm is run with HELM_DRIVER=${driver}`;
  const problems = [managedByController(history), ...(inBothDrivers ? diagnose(history).findings : [])];
  return [
    ...when(driver !== cluster.driver, warn(otherDriver)),
    ...problems.flatMap((problem) => (problem ? warn(withRemedy(problem)) : [])),
    { kind: 'keep-rotated-values' },
    ...when(options.crds === 'apply', { kind: 'apply-crds' }),
    ...when(options.skipIfCurrent, { kind: 'skip-if-current' }),
    { kind: 'deploy' },
  ];
}

const warn = (warning: string): UpgradeAction => ({ kind: 'warn', warning });
const when = (condition: boolean | undefined, action: UpgradeAction): UpgradeAction[] =>
  condition ? [action] : [];
