// What came of one run of Helm, and what to do about a failure.
import { backoff, type ErrorCode } from '@belay/core';
import type { ReleaseProblem } from '../diagnosis/problem.ts';
import { isOurs, type WriterIdentity } from '../diagnosis/writer.ts';
import type { FailureClass } from '../helm/failure.ts';
import type { HelmExit } from '../process/watchdog-protocol.ts';
import type { History } from '../records/history.ts';
import type { Revision } from '../records/revision.ts';
import type { ReleaseSession } from './release-session.ts';

export interface HelmSuccess {
  readonly history: History;
  readonly revision: Revision;
}

export interface HelmFailure {
  readonly failure: FailureClass;
  readonly reason: string;
  readonly remedy: string | undefined;
}

/**
 * Helm's exit status can mislead both ways, so the records decide. `written` is revision `number` if this Helm
 * wrote it, and `deployed` is the revision that shows a success.
 */
export function revisionsWritten(
  { revisions }: History,
  number: number,
  { status, stderr }: HelmExit,
  writer: WriterIdentity,
): { written: Revision | undefined; deployed: Revision | undefined } {
  const lostRace = /release: already exists|another operation .* is in progress|cannot re-?use a name/;
  const own = revisions.find((found) => found.number === number && isOurs(found, writer));
  const written = lostRace.test(stderr) ? undefined : own;
  const newest = revisions.at(-1);
  const revision = written ?? (status === 0 && newest && newest.number >= number ? newest : undefined);
  const succeeded = revision?.status === 'deployed' || (status === 0 && revision?.status === 'superseded');
  return { written, deployed: succeeded ? revision : undefined };
}

/** The milliseconds to wait before another attempt, or the error to give up with. */
export function afterFailure(
  { failure, reason, remedy }: HelmFailure,
  attempt: number,
  { changed, pastDeadline, options }: Pick<ReleaseSession, 'changed' | 'pastDeadline' | 'options'>,
): number | (ReleaseProblem & { readonly code: ErrorCode }) {
  if (failure === 'input' && !changed)
    return { code: 'InvalidValues', reason, remedy: remedy ?? 'Fix it; nothing was changed.' };
  if (failure === 'input' || failure === 'permanent') {
    const next = 'Trying again would not help: fix the cause, then run the same command.';
    return { code: 'HelmFailed', reason, remedy: remedy ?? next };
  }
  const isLast = attempt >= (options.attempts ?? 10);
  if (isLast || pastDeadline) {
    const limit = isLast ? `after ${attempt} attempt${attempt === 1 ? '' : 's'}` : 'at the deadline';
    const next = 'Run the same command again to continue.';
    return { code: 'HelmFailed', reason: `gave up ${limit}: ${reason}`, remedy: remedy ?? next };
  }
  return failure === 'transient' ? backoff(attempt - 1, { initial: 1000, max: 30_000 }) : 0;
}

export async function pauseOrGiveUp(
  session: ReleaseSession,
  failed: HelmFailure,
  attempt: number,
): Promise<void> {
  const next = afterFailure(failed, attempt, session);
  if (typeof next !== 'number') throw session.error(next.code, next.reason, next.remedy);
  session.say(`attempt ${attempt} failed: ${failed.reason}`);
  if (next > 0) await session.pause(next);
}
