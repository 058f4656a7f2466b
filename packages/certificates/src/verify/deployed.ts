// Whether what a chart's value holds has reached the cluster.
import { isHook } from '@belay/helm-recovery';
import { identify } from '../cluster/objects.ts';
import type { Site } from '../cluster/session.ts';
import type { Installed } from '../inventory/snapshot.ts';
import { essenceOf } from '../preflight/drift.ts';
import { carries } from '../x509/embedded.ts';

/** Why this PEM is not in the release's live objects; undefined if it is. */
export async function notDeployed(site: Site, release: Installed, pem: string): Promise<string | undefined> {
  const { namespace, number } = release;
  const rendered = [...release.objects(), ...release.hooks()].filter((object) => carries(object, pem));
  if (rendered.length === 0) return `the chart ignores it: no object of revision ${number} holds it`;
  const live = await Promise.all(rendered.map((object) => site.findLive(object, namespace)));
  const lacking = rendered.filter((_, index) => !carries(essenceOf(live[index] ?? {}), pem));
  // A hook or a Job may have been deleted since it ran, so it counts only when nothing else holds the PEM.
  const [culprit] = lacking.filter(
    (object) => lacking.length === rendered.length || !(isHook(object) || object.kind === 'Job'),
  );
  return culprit && `the live ${identify(culprit, namespace)} does not hold it`;
}
