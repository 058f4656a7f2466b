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
  isInTheWay,
  leftoverFinding,
  liveHooks,
  outlivedHelm,
} from '../survey/hooks.ts';
import { deleteLive } from '../survey/live.ts';
import type { Turn } from './turn.ts';

const lookInterval = 1000;

/**
 * Takes the Lease and reads the history, once no one else may be writing it. The newest revision may still
 * be unfinished, but then its writer is dead.
 */
export async function awaitQuiet(
  turn: Turn,
  isUnfinished: (newest: Revision) => boolean = isPending,
): Promise<History> {
  for (;;) {
    await turn.takeLease();
    const history = await turn.history();
    const newest = history.revisions.at(-1);
    if (newest === undefined || !isUnfinished(newest)) return history;
    // A Helm that has recorded its failure is as dead as one of ours.
    const ours = statusOf(newest) === 'failed' || isOurs(newest, turn.self);
    let reason = await obstacleTo(turn, newest, ours);
    if (reason === undefined) return history;

    // Whoever knows that the writer is dead needs the Lease to say so.
    if (!ours) await turn.releaseLease();
    while (reason !== undefined) {
      turn.standBy(reason, 'Wait for it; or, if you know that nothing is running, add --stale-after 0s.');
      await turn.pause(lookInterval);
      const latest = (await turn.history()).revisions.at(-1);
      reason =
        latest?.number === newest.number && isUnfinished(latest)
          ? await obstacleTo(turn, latest, ours)
          : undefined;
    }
  }
}

async function obstacleTo(turn: Turn, revision: Revision, ours: boolean): Promise<string | undefined> {
  const { staleAfter, cluster } = turn;
  const hooks = staleAfter === 0 ? [] : await turn.survey((site) => liveHooks(site, revision));
  const activeHooks = hooks
    .filter(statusOf(revision) === 'failed' ? outlivedHelm : isActive)
    .map(describeHook);
  return reasonToWait(revision, { ours, staleAfter, activeHooks, now: cluster.client.serverTime() });
}

/** Resolves to false when the record has changed since it was read. */
export async function edit(
  turn: Turn,
  history: History,
  change: Edit,
  calls?: CallOptions,
): Promise<boolean> {
  const write = (options: CallOptions): ReturnType<typeof editRecord> =>
    editRecord(turn.cluster, history, change, options);
  const { written, backup } = await (calls ? write(calls) : turn.ask(write));
  turn.changed = true;
  turn.backups.push(backup);
  turn.patience.say(`backed up revision ${change.revision.number} to ${backup}`);
  return written;
}

/** Marks a dead revision failed, and sees to the hooks that it left. Read the history again afterwards. */
export async function unlock(turn: Turn, history: History, dead: Revision): Promise<boolean> {
  const { patience } = turn;
  if (!(await edit(turn, history, markedFailed(dead)))) return false;
  patience.say(`marked revision ${dead.number} failed; it was left ${statusOf(dead)}`);
  await clearHooks(turn, history, dead);
  return true;
}

/** Deletes only what the chart's own policy would have. Anything else is the user's to delete. */
export async function clearHooks(turn: Turn, history: History, revision: Revision): Promise<void> {
  await turn.survey(async (site) => {
    for (const hook of (await liveHooks(site, revision)).filter(isInTheWay)) {
      if (isDueForDeletion(hook, revision)) {
        await deleteLive(site, { target: hook.target, live: hook.object });
        turn.patience.say(`deleted the finished hook ${describeHook(hook)}, as its policy asks`);
      } else {
        const { reason, remedy } = leftoverFinding(hook, history);
        turn.patience.warn(`${reason}. ${remedy}`);
      }
    }
  });
}

/** Throws the remedy for a state that only a person can resolve. */
export function refuseIfBlocked(turn: Turn, history: History): void {
  const { blocked, reason, remedy } = diagnose(history);
  if (blocked && !isPending(history.revisions.at(-1))) throw turn.error('ReleaseStuck', reason, remedy);
}

/** Helm would write the objects to the namespace that it is given, which is that of the records. */
export function refuseIfStoredElsewhere(turn: Turn, history: History): void {
  const finding = storedElsewhere(history);
  if (finding) throw turn.error('ReleaseStuck', finding.reason, finding.remedy);
}

/**
 * On the way out after a failure: unlocks our own dead revision for plain Helm too. One quick try, because
 * the next Belay can do the same.
 */
export async function leaveUnlocked(turn: Turn): Promise<void> {
  if (!turn.changed || turn.reins.kill?.aborted) return;
  const calls = { signal: AbortSignal.timeout(3000) };
  try {
    const history = await readHistory(turn.cluster, turn.release, calls);
    const newest = history.revisions.at(-1);
    if (newest === undefined || !isPending(newest) || !isOurs(newest, turn.self)) return;
    const { client } = turn.cluster;
    // While it stays pending, no upgrade deletes a hook that is still at work.
    if ((await liveHooks({ client, namespace: history.namespace, calls }, newest)).some(isActive)) return;
    await edit(turn, history, markedFailed(newest), calls);
  } catch {
    turn.patience.warn(
      'its newest revision may be left pending. The next belay upgrade or belay recover clears it.',
    );
  }
}
