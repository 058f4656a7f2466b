import { findDrift, repairBeyondHelm } from '../live/drift.ts';
import { patchLive } from '../live/objects.ts';
import { asStored } from '../manifests/resemblance.ts';
import { unchangedRevision } from '../preview/unchanged.ts';
import type { History } from '../records/history.ts';
import type { Revision } from '../records/revision.ts';
import type { UpgradeSession } from '../session/upgrade-session.ts';

/** The deployed revision, if it is current and nothing has drifted. It also repairs drift that Helm would not. */
export function skipIfCurrent(session: UpgradeSession, history: History): Promise<Revision | undefined> {
  return session.request(async (scope) => {
    const same = await unchangedRevision(session.upgrade, history, scope.calls);
    const drifted = same ? await findDrift(scope, same) : [];
    if (same === undefined || drifted.length === 0) return same;
    const names = drifted.map(({ identity }) => identity).join(', ');
    session.say(`changed or deleted since revision ${same.number}: ${names}`);
    for (const drift of session.options.keepLeftovers ? [] : drifted) {
      const wanted = repairBeyondHelm(drift, same.applyMethod);
      if (drift.found === undefined || wanted === undefined) continue;
      await patchLive(scope, { target: drift.found.target, live: asStored(drift.found.live) }, wanted);
      session.changed = true;
      session.say(`restored ${drift.identity}`);
    }
    return undefined;
  });
}
