import { isOurs } from '../diagnosis/writer.ts';
import { isActive, liveHooks } from '../live/hooks.ts';
import { readHistory, type History } from '../records/history.ts';
import { markedByBelay } from '../records/lineage.ts';
import { withInfo, type RecordEdit, type Revision } from '../records/revision.ts';
import type { ReleaseSession } from '../session/release-session.ts';
import { clearHooks } from './clear-hooks.ts';
import { editRevision } from './edit-revision.ts';

/** Marks a dead revision failed and clears its hooks. Resolves to false when it has changed since it was read. */
export async function unlock(session: ReleaseSession, history: History, dead: Revision): Promise<boolean> {
  if (!(await editRevision(session, history, markedFailed(dead)))) return false;
  session.say(`marked revision ${dead.number} failed; it was left ${dead.status}`);
  await clearHooks(session, history, dead);
  return true;
}

/** After a failure, unlocks our own dead revision for plain Helm too. One quick try: the next Belay can do the same. */
export async function leaveUnlocked(session: ReleaseSession): Promise<void> {
  if (!session.changed || session.signals.kill?.aborted) return;
  const calls = { signal: AbortSignal.timeout(3000) };
  try {
    const history = await readHistory(session.cluster, session.release, calls);
    const newest = history.revisions.at(-1);
    if (!newest?.isPending || !isOurs(newest, session.writer)) return;
    // While the revision stays pending, no upgrade deletes a hook that is still running.
    const hooks = await liveHooks(session.scope(calls), newest);
    if (!hooks.some(isActive)) await editRevision(session, history, markedFailed(newest), calls);
  } catch {
    const remedy = 'The next belay upgrade or belay recover clears it.';
    session.warn(`its newest revision may be left pending. ${remedy}`);
  }
}

function markedFailed(revision: Revision): RecordEdit {
  const description = `${markedByBelay}: it was left ${revision.status}`;
  return withInfo(revision, { status: 'failed', description });
}
