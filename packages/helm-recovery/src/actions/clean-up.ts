// Removes what failed revisions left, and finishes the deletions that Helm 3 only logs when they fail.
import { BelayError } from '@belay/core';
import { ApiError } from '@belay/kube';
import {
  disposalOf,
  earlierRevisions,
  findLeftovers,
  isUnreadable,
  type FinalState,
  type Leftover,
} from '../cleanup/leftovers.ts';
import { kubectlOn } from '../diagnosis/commands.ts';
import { deleteLive } from '../live/objects.ts';
import type { History } from '../records/history.ts';
import { displacedRevision, isRollback } from '../records/lineage.ts';
import type { Revision } from '../records/revision.ts';
import type { ReleaseSession } from '../session/release-session.ts';
import { undoStaleFields } from './undo-stale-fields.ts';

const reasonsToSpare = {
  keep: 'it is marked keep',
  data: 'it holds data',
  'in-use': 'the release refers to it',
};

/** After a success, or a skip. `history` is from before it. Resolves to the error to report, if something is left. */
export async function cleanUp(
  session: ReleaseSession,
  history: History,
  final: Revision,
  fromScratch?: FinalState['fromScratch'],
): Promise<BelayError | undefined> {
  const earlier = earlierRevisions(history, final.number);
  const isNew = history.revisions.every(({ number }) => number < final.number);
  const versions = { wanted: [final], restore: true };
  const displaced = isRollback(final) ? displacedRevision(history, final) : undefined;
  const stale = displaced ? [displaced, ...earlier.failed] : earlier.failed;
  const failures = await undoStaleFields(session, history, stale, versions);
  const leftovers = await session
    .request((scope) => findLeftovers(scope, history, earlier, { final, isNew, fromScratch }))
    .catch((error: unknown) => {
      if (!isUnreadable(error)) throw error;
      const reason = `what earlier revisions left could not be looked at (${BelayError.from(error).reason})`;
      failures.push({ reason, command: 'run this again when it can' });
      return [];
    });
  for (const leftover of leftovers) {
    const command = kubectlOn(history, 'delete', leftover.target);
    const reason = await dispose(session, leftover, final, command);
    if (reason !== undefined) failures.push({ reason, command });
  }
  if (failures.length === 0) return undefined;
  return session.error(
    'CleanupFailed',
    `revision ${final.number} is deployed, but ${failures.map(({ reason }) => reason).join('; and ')}`,
    `To finish: ${failures.map(({ command }) => command).join('; ')}`,
  );
}

/** Deletes the leftover, or warns of it. Resolves to the reason if that leaves the clean-up unfinished. */
async function dispose(
  session: ReleaseSession,
  leftover: Leftover,
  final: Revision,
  command: string,
): Promise<string | undefined> {
  const { identity, origin, revision, spared } = leftover;
  const subject =
    origin === 'failed'
      ? `${identity}, which only the failed revision ${revision} made`
      : origin === 'dropped' && isRollback(final)
        ? `${identity}, which the rolled-back revision ${revision} had`
        : `${identity}, which the chart dropped after revision ${revision}`;
  const disposal = disposalOf(leftover, final, session.options.allowDataLoss);
  if (disposal === 'fail') return `Helm did not delete ${subject}, and it holds data`;
  if (disposal === 'warn') {
    const why = spared ? `is kept, since ${reasonsToSpare[spared]}` : 'is still there';
    session.warn(`${subject}, ${why}. If it is not needed: ${command}`);
    return undefined;
  }
  try {
    await session.request((scope) => deleteLive(scope, leftover));
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    // After a conflict, the name is that of another object.
    return error.status === 409 ? undefined : `${subject}, could not be deleted (${error.reason})`;
  }
  session.changed = true;
  session.say(`deleted ${subject}`);
  return undefined;
}
