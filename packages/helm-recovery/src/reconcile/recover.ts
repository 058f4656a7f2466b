import { checkRollback } from '../actions/check-rollback.ts';
import { editRevision } from '../actions/edit-revision.ts';
import { migrateApis } from '../actions/migrate-apis.ts';
import { describeRollback, rollBack } from '../actions/roll-back.ts';
import { leaveUnlocked, unlock } from '../actions/unlock.ts';
import type { HelmCluster } from '../cluster/helm-cluster.ts';
import type { KubeVersion } from '../compatibility/kube-version.ts';
import { findTargetVersion } from '../diagnosis/compatibility.ts';
import { withRemedy } from '../diagnosis/problem.ts';
import { reporter, type ReleaseReport } from '../diagnosis/report.ts';
import { recoveryStateOf } from '../diagnosis/state.ts';
import { HelmFlags } from '../helm/arguments.ts';
import type { MigrationPlan } from '../live/api-migration.ts';
import type { RequestScope } from '../live/objects.ts';
import { releaseIn, type History } from '../records/history.ts';
import { withInfo, type Revision } from '../records/revision.ts';
import { waitForOtherWriters } from '../session/other-writers.ts';
import { ReleaseSession } from '../session/release-session.ts';
import { recoverActionsFor, type RecoverAction, type RecoverOptions } from './recover-actions.ts';

export interface Recovery {
  /** What was done, or in a dry run would be. Empty when nothing was needed. */
  readonly actions: readonly string[];
  /** Why some removed APIs cannot be migrated until the cluster is upgraded. */
  readonly postponed: readonly string[];
  readonly backups: readonly string[];
  /** As it is now, held to `kubeVersion` if that is given. */
  readonly release: ReleaseReport;
}

interface Repair {
  readonly description: string;
  readonly isMigration?: true;
  /** Resolves to false when a record had changed since it was read. */
  readonly run: () => Promise<boolean>;
}

/**
 * Unsticks one release: diagnoses it, runs the first repair for that state, and repeats. Rejects with `Busy`,
 * at once and with nothing changed, while someone else may be working on it.
 */
export async function recoverRelease(
  cluster: HelmCluster,
  name: string,
  options: RecoverOptions = {},
): Promise<Recovery> {
  const release = releaseIn(cluster, name, options.namespace);
  await using session = new ReleaseSession(cluster, release, options, options.dryRun ? 'dry-run' : 'no-wait');
  try {
    await session.expectRelease();
    const target = await session.request(({ calls }) =>
      findTargetVersion(cluster, options.kubeVersion, calls),
    );
    return await reconcile(session, target);
  } catch (error) {
    await leaveUnlocked(session);
    throw error;
  }
}

/** Empty unless a migration is asked for. */
export async function migrationPlanFor(
  scope: RequestScope,
  history: History,
  options: RecoverOptions,
  target: KubeVersion | undefined,
): Promise<MigrationPlan> {
  if (!options.migrateApis) return { migrations: [], warnings: [], postponed: [] };
  // On demand, since no upgrade should wait for a YAML writer to load.
  return (await import('../live/api-migration.ts')).planMigration(scope, history, target);
}

async function reconcile(
  session: ReleaseSession<RecoverOptions>,
  target: KubeVersion | undefined,
): Promise<Recovery> {
  const { cluster, options, backups } = session;
  const isUnfinished = ({ isPending, status }: Revision): boolean =>
    isPending || (options.revive === true && status === 'uninstalling');
  const done: string[] = [];
  for (let conflicts = 0; ;) {
    const history = await waitForOtherWriters(session, isUnfinished);
    const plan = await session.request((scope) => migrationPlanFor(scope, history, options, target));
    const repairs: Repair[] = [];
    for (const action of recoverActionsFor(recoveryStateOf(history), plan.migrations, options))
      repairs.push(...(await prepare(session, history, action, plan.migrations.length > 0)));
    for (const warning of plan.warnings) session.warn(warning);

    if (repairs.length === 0 || options.dryRun) {
      const release = await session.request(({ calls }) => reporter(cluster, calls, target)(history));
      const actions = [...done, ...repairs.map(({ description }) => description)];
      return { actions, postponed: plan.postponed, backups, release };
    }
    // Each migration edits a record of its own, so a row of them needs no new look at the release.
    for (const [index, repair] of repairs.entries()) {
      if (index > 0 && !(repair.isMigration && repairs[index - 1]?.isMigration)) break;
      if (done.includes(repair.description) || conflicts === 5) {
        const reason = 'something else keeps changing its records';
        throw session.error('ReleaseStuck', reason, 'Find that writer and stop it.');
      }
      if (await repair.run()) done.push(repair.description);
      else conflicts++;
    }
  }
}

/** Changes nothing. Every action is prepared before the first is run, so a refusal comes before any change. */
async function prepare(
  session: ReleaseSession<RecoverOptions>,
  history: History,
  action: RecoverAction,
  isMigrating: boolean,
): Promise<Repair[]> {
  switch (action.kind) {
    case 'refuse':
      throw session.error(action.code, action.problem.reason, action.problem.remedy);
    case 'warn':
      session.warn(withRemedy(action.problem));
      return [];
    case 'migrate-apis': {
      const { description } = action;
      return [{ description, isMigration: true, run: () => migrateApis(session, history, action) }];
    }
    case 'unlock': {
      const description = `mark revision ${action.revision.number} failed (it is ${action.revision.status})`;
      return [{ description, run: () => unlock(session, history, action.revision) }];
    }
    case 'relabel': {
      const description = `set the label of revision ${action.revision.number} to ${action.revision.status}`;
      return [{ description, run: () => editRevision(session, history, withInfo(action.revision, {})) }];
    }
    case 'roll-back': {
      const { hooks, timeout = 300_000 } = session.options;
      await session.cluster.helm();
      // The check would refuse a manifest that has yet to be migrated. It is made again after the migration.
      const deleted = isMigrating ? [] : (await checkRollback(session, history, action.target)).deleted;
      const flags = new HelmFlags([
        { name: 'no-hooks', value: String(hooks === false) },
        { name: 'timeout', value: `${timeout}ms` },
      ]);
      const description = `roll back to ${describeRollback(action.target, deleted)}`;
      return [{ description, run: () => rollBack(session, action.target, flags).then(() => true) }];
    }
  }
}
