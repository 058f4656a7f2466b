import { checkRollback } from '../actions/check-rollback.ts';
import { editRevision } from '../actions/edit-revision.ts';
import { describeRollback, rollBack } from '../actions/roll-back.ts';
import { leaveUnlocked, unlock } from '../actions/unlock.ts';
import type { HelmCluster } from '../cluster/helm-cluster.ts';
import { withRemedy } from '../diagnosis/problem.ts';
import { reporter, type ReleaseReport } from '../diagnosis/report.ts';
import { recoveryStateOf } from '../diagnosis/state.ts';
import { HelmFlags } from '../helm/arguments.ts';
import { releaseIn, type History } from '../records/history.ts';
import { withInfo, type Revision } from '../records/revision.ts';
import { waitForOtherWriters } from '../session/other-writers.ts';
import { ReleaseSession } from '../session/release-session.ts';
import { recoverActionsFor, type RecoverAction, type RecoverOptions } from './recover-actions.ts';

export interface Recovery {
  /** What was done, or in a dry run would be. Empty when nothing was needed. */
  readonly actions: readonly string[];
  readonly backups: readonly string[];
  /** As it is now. */
  readonly release: ReleaseReport;
}

interface Repair {
  readonly description: string;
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
    if ((await session.history()).revisions.length > 0) return await reconcile(session);
    const remedy = 'Find its namespace with: belay releases -A';
    throw session.error('NoSuchRelease', 'there is no such release', remedy);
  } catch (error) {
    await leaveUnlocked(session);
    throw error;
  }
}

async function reconcile(session: ReleaseSession<RecoverOptions>): Promise<Recovery> {
  const { cluster, options, backups } = session;
  const isUnfinished = ({ isPending, status }: Revision): boolean =>
    isPending || (options.revive === true && status === 'uninstalling');
  const done: string[] = [];
  for (let conflicts = 0; ;) {
    const history = await waitForOtherWriters(session, isUnfinished);
    // On demand, since no upgrade should wait for a YAML writer to load.
    const migrator = options.migrateApis ? await import('../live/api-migration.ts') : undefined;
    const migrations = migrator
      ? await session.request((scope) => migrator.migrationsFor(scope, history))
      : [];
    const repairs: Repair[] = [];
    for (const action of recoverActionsFor(recoveryStateOf(history), migrations, options))
      repairs.push(...(await prepare(session, history, action, migrations.length > 0)));

    const [next] = repairs;
    if (next === undefined || options.dryRun) {
      const release = await session.request(({ calls }) => reporter(cluster, calls)(history));
      return { actions: [...done, ...repairs.map(({ description }) => description)], backups, release };
    }
    if (done.includes(next.description) || conflicts === 5) {
      const reason = 'something else keeps changing its records';
      throw session.error('ReleaseStuck', reason, 'Find that writer and stop it.');
    }
    if (await next.run()) done.push(next.description);
    else conflicts++;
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
    case 'migrate-apis':
      return [{ description: action.description, run: () => editRevision(session, history, action) }];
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
