import { isOurs, reasonToWait } from '../diagnosis/writer.ts';
import { describeHook, isActive, liveHooks, outlivedHelm } from '../live/hooks.ts';
import type { History } from '../records/history.ts';
import type { Revision } from '../records/revision.ts';
import type { ReleaseSession } from './release-session.ts';

const pollInterval = 1000;
const busyRemedy = 'Wait for it; or, if you know that nothing is running, add --stale-after 0s.';

/**
 * Takes the Lease and reads the history, once no one else may be writing it. The newest revision may still
 * be unfinished, but then its writer is dead.
 */
export async function waitForOtherWriters(
  session: ReleaseSession,
  isUnfinished = (newest: Revision): boolean => newest.isPending,
): Promise<History> {
  for (;;) {
    await session.takeLease();
    const history = await session.history();
    const newest = history.revisions.at(-1);
    if (newest === undefined || !isUnfinished(newest)) return history;
    // A Helm that has recorded its failure has exited. So has one that Belay ran, since this session holds the Lease.
    const writerHasExited = newest.status === 'failed' || isOurs(newest, session.writer);
    let reason = await whyBusy(session, newest, writerHasExited);
    if (reason === undefined) return history;

    // Let go of the Lease, so that `belay recover --stale-after 0s` can unlock the release meanwhile.
    if (!writerHasExited) await session.releaseLease();
    while (reason !== undefined) {
      session.waitOrThrow(reason, busyRemedy);
      await session.pause(pollInterval);
      const latest = (await session.history()).revisions.at(-1);
      const isSame = latest?.number === newest.number && isUnfinished(latest);
      reason = isSame ? await whyBusy(session, latest, writerHasExited) : undefined;
    }
  }
}

async function whyBusy(
  session: ReleaseSession,
  revision: Revision,
  writerHasExited: boolean,
): Promise<string | undefined> {
  const { staleAfter = 15 * 60_000 } = session.options;
  const hooks = staleAfter === 0 ? [] : await session.request((scope) => liveHooks(scope, revision));
  const activeHooks = hooks.filter(revision.status === 'failed' ? outlivedHelm : isActive).map(describeHook);
  return reasonToWait(revision, {
    writerHasExited,
    staleAfter,
    activeHooks,
    now: session.cluster.client.serverTime(),
  });
}
