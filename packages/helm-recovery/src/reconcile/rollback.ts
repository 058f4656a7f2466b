import { checkConflicts, checkRollback } from '../actions/check-rollback.ts';
import { cleanUp } from '../actions/clean-up.ts';
import { clearHooks } from '../actions/clear-hooks.ts';
import { previewRollback } from '../actions/preview-rollback.ts';
import { rollBack } from '../actions/roll-back.ts';
import { leaveUnlocked } from '../actions/unlock.ts';
import { waitForWorkloads } from '../actions/wait-for-workloads.ts';
import type { HelmCluster } from '../cluster/helm-cluster.ts';
import { commandsFor } from '../diagnosis/commands.ts';
import { withRemedy } from '../diagnosis/problem.ts';
import { recoveryStateOf } from '../diagnosis/state.ts';
import { readRollbackArgs, type HelmFlags } from '../helm/arguments.ts';
import { ignoredFlags } from '../helm/translate.ts';
import { findDrift, type Drift } from '../live/drift.ts';
import type { Change } from '../preview/changes.ts';
import { releaseIn, type History, type ReleaseId } from '../records/history.ts';
import { displacedRevision, failedInHelm, isRollback } from '../records/lineage.ts';
import type { Revision } from '../records/revision.ts';
import { waitForOtherWriters } from '../session/other-writers.ts';
import { ReleaseSession } from '../session/release-session.ts';
import { rollbackActionFor, type RollbackOptions } from './rollback-actions.ts';

interface RollbackPreview {
  readonly dryRun: true;
  readonly action: 'rollback' | 'skip';
  readonly changes: readonly Change[];
}

interface Rollback {
  /** `skipped`: the deployed revision is already this rollback. */
  readonly action: 'rolled-back' | 'skipped';
  /** The revision that is deployed now. */
  readonly revision: number;
  readonly status: 'deployed';
  /** How many times Helm tried. */
  readonly attempts: number;
  /** The dead revisions that were marked failed. */
  readonly cleared: readonly number[];
  readonly backups: readonly string[];
}

/** `target` is the revision that it goes back to. */
type Outcome = { readonly target: number } & (Rollback | RollbackPreview);
export type RollbackResult = ReleaseId & Outcome;

type Session = ReleaseSession<RollbackOptions>;

/** `helm rollback`, repeated through outages and dead writers until it is done. A second call changes nothing. */
export async function rollBackRelease(
  cluster: HelmCluster,
  name: string,
  options: RollbackOptions = {},
): Promise<RollbackResult> {
  const release = releaseIn(cluster, name, options.namespace);
  const flags = readRollbackArgs(options.helmArgs ?? []);
  await using session = new ReleaseSession(cluster, release, options, options.dryRun ? 'dry-run' : 'wait');
  const { major } = await (await cluster.helm()).version;
  for (const warning of ignoredFlags(flags, major)) session.warn(warning);
  try {
    await session.untilServerReady();
    return { ...release, ...(await reconcile(session, await observe(session), flags)) };
  } catch (error) {
    await leaveUnlocked(session);
    throw error;
  }
}

/** The history, once no one else is at work. "The previous revision" means that of when the command was given. */
async function observe(session: Session): Promise<History> {
  const seen = (await session.expectRelease()).revisions.at(-1);
  const history = await waitForOtherWriters(session, (newest) => newest.isPending || failedInHelm(newest));
  const newest = history.revisions.at(-1);
  if (
    session.options.revision !== undefined ||
    !newest ||
    newest.number === seen?.number ||
    isRollback(newest)
  )
    return history;
  const remedy = `If it still needs a rollback, name the revision. See: ${commandsFor(history).helm('history', history.name)}`;
  throw session.error('Busy', `someone else has written revision ${newest.number} meanwhile`, remedy);
}

async function reconcile(session: Session, history: History, flags: HelmFlags): Promise<Outcome> {
  const action = rollbackActionFor(recoveryStateOf(history), session.options);
  switch (action.kind) {
    case 'refuse':
      throw session.error(action.code, action.problem.reason, action.problem.remedy);
    case 'roll-back':
      if (action.warning) session.warn(withRemedy(action.warning));
      return goBack(session, history, action, flags);
    case 'finish':
      return finish(session, history, action, flags);
  }
}

async function goBack(
  session: Session,
  history: History,
  { target, drift }: { readonly target: Revision; readonly drift?: readonly Drift[] },
  flags: HelmFlags,
): Promise<Outcome> {
  await checkConflicts(session, history, target, flags);
  if (session.options.dryRun) {
    const changes = await previewRollback(session, history, target, {
      runsHooks: !flags.isOn('no-hooks'),
      drift,
    });
    return { dryRun: true, action: 'rollback', target: target.number, changes };
  }
  const newest = history.revisions.at(-1);
  if (newest?.status === 'failed') {
    // A refusal has to come before any change.
    await checkRollback(session, history, target);
    await clearHooks(session, history, newest);
  }
  const historyMax = Number(flags.value('history-max') ?? 10);
  const { revision, attempts, cleared } = await rollBack(session, target, flags, { historyMax });
  const deployed = await whenReady(session, revision, flags);
  return { action: 'rolled-back', target: target.number, ...deployed, attempts, cleared };
}

/** Does what follows Helm's part of a rollback, in case the Belay that began it was cut off there. */
async function finish(
  session: Session,
  history: History,
  { revision, to }: { readonly revision: Revision; readonly to: number },
  flags: HelmFlags,
): Promise<Outcome> {
  const { dryRun } = session.options;
  // Unless Helm never saw the revision that was left, it has deleted that one's objects: any that is there is new.
  const before = { ...history, revisions: history.revisions.slice(0, -1) };
  const basis = displacedRevision(before, revision) ? before : history;
  const failure = dryRun ? undefined : await cleanUp(session, basis, revision);
  if (failure) throw failure;

  const drift = await session.request((scope) => findDrift(scope, revision));
  if (drift.length > 0) {
    session.say(
      `${drift.map(({ identity }) => identity).join(', ')} changed after the rollback to revision ${to}`,
    );
    const target = history.revisions.find(({ number, body }) => number === to && body) ?? revision;
    return goBack(session, history, { target, drift }, flags);
  }
  if (dryRun) return { dryRun, action: 'skip', target: to, changes: [] };
  return {
    action: 'skipped',
    target: to,
    ...(await whenReady(session, revision, flags)),
    attempts: 0,
    cleared: [],
  };
}

async function whenReady(
  session: Session,
  revision: Revision,
  flags: HelmFlags,
): Promise<Pick<Rollback, 'revision' | 'status' | 'backups'>> {
  if (flags.waits)
    await waitForWorkloads(session, revision, { jobs: flags.isOn('wait-for-jobs'), timeout: flags.timeout });
  return { revision: revision.number, status: 'deployed', backups: session.backups };
}
