// Checks that the PEM in a chart's value has reached the release's live objects.
import { isHook } from '@belay/helm-recovery';
import { objectId, withoutServerFields } from '../cluster/objects.ts';
import type { ClusterSession } from '../cluster/session.ts';
import { stalled } from '../errors.ts';
import type { InstalledRelease } from '../inventory/installed-release.ts';
import { describeLocation } from '../inventory/locations.ts';
import type { PlanSnapshot } from '../inventory/snapshot.ts';
import type { RotationPhase } from '../phases/phase.ts';
import { containsPem } from '../x509/embedded.ts';

/** Why this PEM is not in the release's live objects; undefined if it is. */
export async function whyNotDeployed(
  session: ClusterSession,
  release: InstalledRelease,
  pem: string,
): Promise<string | undefined> {
  const { namespace, number } = release;
  const rendered = [...release.objects(), ...release.hooks()].filter((object) => containsPem(object, pem));
  if (rendered.length === 0) return `the chart ignores it: no object of revision ${number} holds it`;
  const found = await Promise.all(rendered.map((object) => session.findLive(object, namespace)));
  const lacking = rendered.filter((_, at) => !containsPem(withoutServerFields(found[at] ?? {}), pem));
  // A hook or a Job may have been deleted since it ran, so it counts only when nothing else holds the PEM.
  const [culprit] = lacking.filter(
    (object) => lacking.length === rendered.length || !(isHook(object) || object.kind === 'Job'),
  );
  return culprit && `the live ${objectId(culprit, namespace)} does not hold it`;
}

export async function expectDeployed(
  session: ClusterSession,
  phase: RotationPhase,
  snapshot: PlanSnapshot,
): Promise<void> {
  const remedy = 'Stop whatever else writes there, and run belay upgrade --plan.';
  for (const { location, pem } of phase.deliveries) {
    if ('file' in location) continue;
    const reason = await whyNotDeployed(session, snapshot.release(location.component), pem);
    if (reason !== undefined) throw stalled(`${describeLocation(location)} is set, but ${reason}`, remedy);
  }
}
