import { withRemedy } from '../diagnosis/problem.ts';
import { blockingHooks, describeHook, isDueForDeletion, leftoverHookProblem } from '../live/hooks.ts';
import { deleteLive } from '../live/objects.ts';
import type { History } from '../records/history.ts';
import type { Revision } from '../records/revision.ts';
import type { ReleaseSession } from '../session/release-session.ts';

/** Of the hooks that would block a rerun, deletes those that the chart's own policy would have, and warns of the rest. */
export function clearHooks(session: ReleaseSession, history: History, revision: Revision): Promise<void> {
  return session.request(async (scope) => {
    for (const hook of await blockingHooks(scope, revision)) {
      if (isDueForDeletion(hook, revision)) {
        await deleteLive(scope, hook);
        session.say(`deleted the finished hook ${describeHook(hook)}, as its policy asks`);
      } else session.leftoverHooks.set(hook.identity, withRemedy(leftoverHookProblem(hook, history)));
    }
  });
}
