import { differingCrds } from '../live/crds.ts';
import { forcedApply } from '../live/objects.ts';
import { awaitReady } from '../live/workloads.ts';
import type { UpgradeSession } from '../session/upgrade-session.ts';

/** Applies the CRDs of the chart's `crds/` that differ from the cluster's, and waits until they are established. */
export function applyCrds(session: UpgradeSession, { onlyMissing = false } = {}): Promise<void> {
  return session.request(async (scope) => {
    const differing = await differingCrds(session.upgrade, scope.calls);
    const crds = differing.filter(({ state }) => !onlyMissing || state === 'missing');
    for (const { target, wanted } of crds) {
      session.changed = true;
      await scope.client.patch(target, 'apply', wanted, { ...scope.calls, query: forcedApply });
      session.say(`applied the CRD ${target.name}`);
    }
    const applied = crds.map(({ wanted }) => wanted);
    await awaitReady(scope, applied, (unready) => session.say(`waiting for ${unready[0]}`));
  });
}
