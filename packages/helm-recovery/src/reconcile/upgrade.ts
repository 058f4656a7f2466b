import { applyCrds } from '../actions/apply-crds.ts';
import { checkRollback } from '../actions/check-rollback.ts';
import { cleanUp } from '../actions/clean-up.ts';
import { clearHooks } from '../actions/clear-hooks.ts';
import { deploy } from '../actions/deploy.ts';
import { editRevision } from '../actions/edit-revision.ts';
import { keepRotatedValues } from '../actions/keep-rotated-values.ts';
import { createNamespace } from '../actions/namespace.ts';
import { rollBackOnFailure } from '../actions/roll-back-on-failure.ts';
import { rollBack } from '../actions/roll-back.ts';
import { skipIfCurrent } from '../actions/skip-if-current.ts';
import { leaveUnlocked, unlock } from '../actions/unlock.ts';
import { waitForWorkloads } from '../actions/wait-for-workloads.ts';
import { recoveryStateOf } from '../diagnosis/state.ts';
import { renderFromScratch } from '../helm/render.ts';
import type { PreparedUpgrade } from '../inputs/prepare.ts';
import { checkInputs } from '../preview/preflight.ts';
import type { HelmExit } from '../process/watchdog-protocol.ts';
import type { History, ReleaseId } from '../records/history.ts';
import { failedInHelm } from '../records/lineage.ts';
import { withInfo, type Revision } from '../records/revision.ts';
import { waitForOtherWriters } from '../session/other-writers.ts';
import { UpgradeSession, type UpgradeOptions } from '../session/upgrade-session.ts';
import { upgradeActionsFor, type UpgradeAction } from './upgrade-actions.ts';

export interface UpgradeResult extends ReleaseId {
  readonly action: 'installed' | 'upgraded' | 'skipped';
  readonly revision: number;
  readonly status: 'deployed';
  /** How many times Helm tried. */
  readonly attempts: number;
  /** The dead revisions that were marked failed. */
  readonly cleared: readonly number[];
  readonly backups: readonly string[];
  readonly notes?: string | undefined;
}

/** `helm upgrade --install`, repeated through outages and dead writers until it is done or cannot be. */
export async function upgradeRelease(
  upgrade: PreparedUpgrade,
  options: UpgradeOptions = {},
): Promise<UpgradeResult> {
  await using session = new UpgradeSession(upgrade, options);
  try {
    await session.untilServerReady();
    if (upgrade.flags.isOn('create-namespace')) await createNamespace(session);
    const { history, revision } = await reconcile(session);
    await finish(session, history, revision);
    const { attempts, installs, unlocked, backups } = session;
    return {
      ...upgrade.release,
      action: attempts === 0 ? 'skipped' : installs ? 'installed' : 'upgraded',
      revision: revision.number,
      status: 'deployed',
      attempts,
      cleared: unlocked,
      backups,
      ...(options.notes && { notes: revision.notes }),
    };
  } catch (error) {
    const reported = await rollBackOnFailure(session, error);
    await leaveUnlocked(session);
    throw reported;
  }
}

/**
 * Observes the release, names its state, runs the actions for that state, and looks again. Resolves to the deployed
 * revision and to the history from before it, of which Helm may since have pruned some.
 */
async function reconcile(session: UpgradeSession): Promise<{ history: History; revision: Revision }> {
  for (;;) {
    const history = await waitForOtherWriters(session, (newest) => newest.isPending || failedInHelm(newest));
    for (const action of upgradeActionsFor(recoveryStateOf(history), session)) {
      const revision = await run(session, history, action);
      if (revision) return { history, revision };
    }
  }
}

/** Resolves to a revision if the action leaves the wanted one deployed. */
async function run(
  session: UpgradeSession,
  history: History,
  action: UpgradeAction,
): Promise<Revision | void> {
  switch (action.kind) {
    case 'refuse':
      throw session.error('ReleaseStuck', action.problem.reason, action.problem.remedy);
    case 'warn':
      return session.warn(action.warning);
    case 'check-inputs':
      return checkInputs(session.upgrade, session.signals);
    case 'mark-uninstalled':
      await editRevision(session, history, withInfo(action.revision, { status: 'uninstalled' }));
      return;
    case 'unlock':
      if (await unlock(session, history, action.revision)) session.unlocked.push(action.revision.number);
      return;
    case 'clear-hooks':
      return clearHooks(session, history, action.revision);
    case 'check-rollback':
      await checkRollback(session, history, action.target);
      return;
    case 'roll-back':
      session.rolledBack = true;
      await rollBack(session, action.target, session.upgrade.flags);
      return;
    case 'keep-rotated-values':
      return keepRotatedValues(session, history);
    case 'apply-crds':
      return applyCrds(session);
    case 'skip-if-current':
      return skipIfCurrent(session, history);
    case 'deploy':
      return deploy(session, history);
    default:
      return action satisfies never;
  }
}

/** Cleans up, then waits for the workloads. What could not be cleaned up is reported only after that wait. */
async function finish(session: UpgradeSession, history: History, revision: Revision): Promise<void> {
  const { upgrade, options } = session;
  const { flags } = upgrade;
  const fromScratch = (): Promise<HelmExit> =>
    session.request(({ calls }) => renderFromScratch(upgrade, revision, calls));
  const failure = options.keepLeftovers ? undefined : await cleanUp(session, history, revision, fromScratch);
  if (options.awaitReady || flags.waits) {
    const jobs = options.awaitReady || flags.isOn('wait-for-jobs');
    await waitForWorkloads(session, revision, { jobs, timeout: flags.timeout });
  }
  if (failure) throw failure;
}
