import type { CallOptions } from '@belay/kube';
import { storedElsewhere } from '../diagnosis/controllers.ts';
import { diagnose } from '../diagnosis/diagnose.ts';
import { isOurs, reasonToWait } from '../diagnosis/writer.ts';
import { editRecord, markedFailed, type Edit } from '../records/edit.ts';
import { readHistory, type History } from '../records/history.ts';
import { isPending, statusOf, type Revision } from '../records/revision.ts';
import {
  describeHook,
  isActive,
  isDueForDeletion,
  blocksRerun,
  leftoverHookProblem,
  liveHooks,
  outlivedHelm,
} from '../live/hooks.ts';
import { deleteLive } from '../live/objects.ts';
import type { ReleaseSession } from '../session/release-session.ts';

const lookInterval = 1000;

/**
 * Takes the Lease and reads the history, once no one else may be writing it. The newest revision may still
 * be unfinished, but then its writer is dead.
 */
export async function waitForOtherWriters(
  session: ReleaseSession,
  isUnfinished: (newest: Revision) => boolean = isPending,
): Promise<History> {
  for (;;) {
    await session.takeLease();
    const history = await session.history();
    const newest = history.revisions.at(-1);
    if (newest === undefined || !isUnfinished(newest)) return history;
    // A Helm that has recorded its failure is as dead as one of ours.
    const ours = statusOf(newest) === 'failed' || isOurs(newest, session.self);
    let reason = await obstacleTo(session, newest, ours);
    if (reason === undefined) return history;

    // Whoever knows that the writer is dead needs the Lease to say so.
    if (!ours) await session.releaseLease();
    while (reason !== undefined) {
      session.standBy(reason, 'Wait for it; or, if you know that nothing is running, add --stale-after 0s.');
      await session.pause(lookInterval);
      const latest = (await session.history()).revisions.at(-1);
      reason =
        latest?.number === newest.number && isUnfinished(latest)
          ? await obstacleTo(session, latest, ours)
          : undefined;
    }
  }
}

async function obstacleTo(
  session: ReleaseSession,
  revision: Revision,
  ours: boolean,
): Promise<string | undefined> {
  const { staleAfter, cluster } = session;
  const hooks = staleAfter === 0 ? [] : await session.survey((scope) => liveHooks(scope, revision));
  const activeHooks = hooks
    .filter(statusOf(revision) === 'failed' ? outlivedHelm : isActive)
    .map(describeHook);
  return reasonToWait(revision, { ours, staleAfter, activeHooks, now: cluster.client.serverTime() });
}

/** Resolves to false when the record has changed since it was read. */
export async function edit(
  session: ReleaseSession,
  history: History,
  change: Edit,
  calls?: CallOptions,
): Promise<boolean> {
  const write = (options: CallOptions): ReturnType<typeof editRecord> =>
    editRecord(session.cluster, history, change, options);
  const { written, backup } = await (calls ? write(calls) : session.ask(write));
  session.changed = true;
  session.backups.push(backup);
  session.patience.say(`backed up revision ${change.revision.number} to ${backup}`);
  return written;
}

/** Marks a dead revision failed, and sees to the hooks that it left. Read the history again afterwards. */
export async function unlock(session: ReleaseSession, history: History, dead: Revision): Promise<boolean> {
  const { patience } = session;
  if (!(await edit(session, history, markedFailed(dead)))) return false;
  patience.say(`marked revision ${dead.number} failed; it was left ${statusOf(dead)}`);
  await clearHooks(session, history, dead);
  return true;
}

/** Deletes only what the chart's own policy would have. Anything else is the user's to delete. */
export async function clearHooks(
  session: ReleaseSession,
  history: History,
  revision: Revision,
): Promise<void> {
  await session.survey(async (scope) => {
    for (const hook of (await liveHooks(scope, revision)).filter(blocksRerun)) {
      if (isDueForDeletion(hook, revision)) {
        await deleteLive(scope, { target: hook.target, live: hook.object });
        session.patience.say(`deleted the finished hook ${describeHook(hook)}, as its policy asks`);
      } else {
        const { reason, remedy } = leftoverHookProblem(hook, history);
        session.patience.warn(`${reason}. ${remedy}`);
      }
    }
  });
}

/** Throws the remedy for a state that only a person can resolve. */
export function refuseIfBlocked(session: ReleaseSession, history: History): void {
  const { blocked, reason, remedy } = diagnose(history);
  if (blocked && !isPending(history.revisions.at(-1))) throw session.error('ReleaseStuck', reason, remedy);
}

/** Helm would write the objects to the namespace that it is given, which is that of the records. */
export function refuseIfStoredElsewhere(session: ReleaseSession, history: History): void {
  const problem = storedElsewhere(history);
  if (problem) throw session.error('ReleaseStuck', problem.reason, problem.remedy);
}

/**
 * On the way out after a failure: unlocks our own dead revision for plain Helm too. One quick try, because
 * the next Belay can do the same.
 */
export async function leaveUnlocked(session: ReleaseSession): Promise<void> {
  if (!session.changed || session.signals.kill?.aborted) return;
  const calls = { signal: AbortSignal.timeout(3000) };
  try {
    const history = await readHistory(session.cluster, session.release, calls);
    const newest = history.revisions.at(-1);
    if (newest === undefined || !isPending(newest) || !isOurs(newest, session.self)) return;
    const { client } = session.cluster;
    // While it stays pending, no upgrade deletes a hook that is still at work.
    if ((await liveHooks({ client, namespace: history.namespace, calls }, newest)).some(isActive)) return;
    await edit(session, history, markedFailed(newest), calls);
  } catch {
    session.patience.warn(
      'its newest revision may be left pending. The next belay upgrade or belay recover clears it.',
    );
  }
}
