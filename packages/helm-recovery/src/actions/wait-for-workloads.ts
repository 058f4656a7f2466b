import { formatDuration, onAbort, setAlarm } from '@belay/core';
import { awaitReady, workloadsIn } from '../live/workloads.ts';
import type { Revision } from '../records/revision.ts';
import type { ReleaseSession } from '../session/release-session.ts';

/**
 * Helm's own wait passes a DaemonSet that may have one pod down, even if that is its only pod. The timeout
 * starts again after an outage, until the deadline.
 */
export async function waitForWorkloads(
  session: ReleaseSession,
  revision: Revision,
  { jobs, timeout }: { readonly jobs: boolean; readonly timeout: number },
): Promise<void> {
  const { signal, kill } = session.signals;
  const workloads = workloadsIn(revision.manifest, { jobs });
  let unready: readonly string[] = [];
  const onUnready = (reasons: readonly string[]): void => {
    unready = reasons;
    session.say(`waiting for ${reasons[0]}${reasons.length > 1 ? ` (and ${reasons.length - 1} more)` : ''}`);
  };
  for (;;) {
    const stop = new AbortController();
    const timedOut = Symbol('timed out');
    const cancelAlarm = setAlarm(Date.now() + (timeout || Infinity), () => stop.abort(timedOut));
    const leave = onAbort([signal, kill], (reason) => stop.abort(reason));
    let outage = false;
    const onRetry = (): void => {
      outage = true;
      session.say('waiting for the API server: it is away');
    };
    try {
      return await awaitReady(session.scope({ signal: stop.signal, onRetry }), workloads, onUnready);
    } catch (error) {
      if (error !== timedOut) throw error;
    } finally {
      cancelAlarm();
      leave();
    }
    if (!outage || session.pastDeadline) break;
    await session.untilServerReady();
  }
  const reason = `revision ${revision.number} is deployed, but not ready after ${formatDuration(timeout)}`;
  const remedy = 'Look at those workloads, or allow a longer timeout.';
  throw session.error('TimedOut', [reason, ...unready.slice(0, 5)].join('; '), remedy);
}
