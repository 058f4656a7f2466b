import type { HelmCluster } from '../cluster/helm-cluster.ts';
import { commandsFor } from '../diagnosis/commands.ts';
import { managedByController } from '../diagnosis/controllers.ts';
import { lastGoodRevision, stateOf } from '../diagnosis/diagnose.ts';
import { Flags } from '../helm/arguments.ts';
import { releaseIn, type History } from '../records/history.ts';
import { describeApi } from '../manifests/manifest.ts';
import { isPending, labelOf, manifestOf, statusOf, type Revision } from '../records/revision.ts';
import { reporter, type ReleaseReport } from '../diagnosis/report.ts';
import { removedApiFinder, revisionsInUse } from '../live/apis.ts';
import { checkRollback, rollBack, type RollbackOptions } from '../actions/roll-back.ts';
import { ReleaseSession, type SessionOptions } from '../session/release-session.ts';
import {
  waitForOtherWriters,
  edit,
  leaveUnlocked,
  refuseIfBlocked,
  refuseIfStoredElsewhere,
  unlock,
} from '../actions/unlock.ts';

export interface RecoverOptions extends SessionOptions, RollbackOptions {
  readonly namespace?: string | undefined;
  /** Also go back to the last revision that really worked. */
  readonly rollback?: boolean | undefined;
  /** Keep a release whose uninstall was cut off. */
  readonly revive?: boolean | undefined;
  /** Rewrite APIs that the cluster no longer serves in the stored manifests. */
  readonly migrateApis?: boolean | undefined;
  /** For the rollback: whether to run its hooks (default true), and the milliseconds that each may take. */
  readonly hooks?: boolean | undefined;
  readonly timeout?: number | undefined;
  /** Only say what would be done. It writes nothing, not even the Lease. */
  readonly dryRun?: boolean | undefined;
}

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
  readonly carryOut: () => Promise<boolean>;
}

/**
 * Unsticks one release: names its state, takes the one action for it, and looks again. Rejects with `Busy`,
 * at once and with nothing changed, while someone else may be working on it.
 */
export async function recoverRelease(
  cluster: HelmCluster,
  name: string,
  options: RecoverOptions = {},
): Promise<Recovery> {
  const { dryRun = false, revive } = options;
  await using session = new ReleaseSession(cluster, releaseIn(cluster, name, options.namespace), options, {
    waits: false,
    rehearsal: dryRun,
  });
  const isUnfinished = (newest: Revision): boolean =>
    isPending(newest) || (revive === true && statusOf(newest) === 'uninstalling');
  const actions: string[] = [];
  try {
    if ((await session.history()).revisions.length === 0) {
      throw session.error(
        'NoSuchRelease',
        'there is no such release',
        'Find its namespace with: belay releases -A',
      );
    }
    for (let conflicts = 0; ;) {
      const history = await waitForOtherWriters(session, isUnfinished);
      const repairs = await repairsFor(session, history, options, isUnfinished);
      const [next] = repairs;
      if (next === undefined || dryRun) {
        const release = await session.ask((calls) => reporter(cluster, calls)(history));
        return {
          actions: [...actions, ...repairs.map(({ description }) => description)],
          backups: session.backups,
          release,
        };
      }
      if (actions.includes(next.description) || conflicts === 5) {
        throw session.error(
          'ReleaseStuck',
          'something else keeps changing its records',
          'Find that writer and stop it.',
        );
      }
      if (await next.carryOut()) actions.push(next.description);
      else conflicts++;
    }
  } catch (error) {
    await leaveUnlocked(session);
    throw error;
  }
}

/** In order. Whatever would be refused is refused here, before the first of them is carried out. */
async function repairsFor(
  session: ReleaseSession,
  history: History,
  options: RecoverOptions,
  isUnfinished: (newest: Revision) => boolean,
): Promise<Repair[]> {
  const newest = history.revisions.at(-1);
  if (newest?.body === undefined || !isUnfinished(newest)) refuseIfBlocked(session, history);
  if (newest?.body === undefined) return [];
  const { number, body } = newest;
  const repairs = options.migrateApis ? await migrations(session, history) : [];
  const migrating = repairs.length > 0;

  if (isUnfinished(newest)) {
    repairs.push({
      description: `mark revision ${number} failed (it is ${statusOf(newest)})`,
      carryOut: () => unlock(session, history, newest),
    });
  } else if (labelOf(newest, 'status') !== statusOf(newest)) {
    const carryOut = (): Promise<boolean> => edit(session, history, { revision: newest, body });
    repairs.push({ description: `set the label of revision ${number} to ${statusOf(newest)}`, carryOut });
  }

  if (!options.rollback || stateOf(newest) === 'deployed') return repairs;
  refuseIfStoredElsewhere(session, history);
  const managed = managedByController(history);
  if (managed) session.patience.warn(`${managed.reason}. ${managed.remedy}`);
  const target = lastGoodRevision(history);
  if (target === undefined || stateOf(newest) === 'uninstalled') {
    const { belay, helm } = commandsFor(history);
    const remedy = `Unlock it with ${belay('recover', history.name)} and upgrade; or pick a revision yourself from ${helm('history', history.name)}`;
    throw session.error('RollbackRefused', 'no revision is known to have worked and to be wanted', remedy);
  }
  await session.cluster.helm();
  const toDelete = migrating ? [] : (await checkRollback(session, history, target, options)).deleted;
  const flags = new Flags([
    { name: 'no-hooks', value: String(options.hooks === false) },
    { name: 'timeout', value: `${options.timeout ?? 300_000}ms` },
  ]);
  const deletions = toDelete.length > 0 ? `, which deletes ${toDelete.join(', ')}` : '';
  const carryOut = (): Promise<boolean> => rollBack(session, target, flags, options).then(() => true);
  return [...repairs, { description: `roll back to revision ${target.number}${deletions}`, carryOut }];
}

async function migrations(session: ReleaseSession, history: History): Promise<Repair[]> {
  // On demand, since no upgrade should wait for a YAML writer to load.
  const { findSuccessors, migrate } = await import('../manifests/migration.ts');
  const { client } = session.cluster;
  const repairs: Repair[] = [];
  for (const revision of new Set([...revisionsInUse(history), lastGoodRevision(history)])) {
    if (revision === undefined) continue;
    const removed = await session.ask((calls) => removedApiFinder(client, calls)([revision]));
    if (removed.length === 0) continue;
    const successors = await session.ask((calls) => findSuccessors(client, removed, calls));
    const moves = removed.map(describeApi).map((api) => {
      const successor = successors.get(api);
      return successor === undefined ? `drop ${api}` : `move ${api} to ${successor}`;
    });
    const body = { ...revision.body, manifest: migrate(manifestOf(revision), successors) };
    repairs.push({
      description: `in the stored manifest of revision ${revision.number}, ${moves.join(' and ')}`,
      carryOut: () => edit(session, history, { revision, body }),
    });
  }
  return repairs;
}
