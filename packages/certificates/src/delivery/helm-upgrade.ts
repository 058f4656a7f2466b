import {
  readRotationHistory,
  upgradeRelease,
  withRotation,
  writeRotationHistory,
  type UpgradeOptions,
} from '@belay/helm-recovery';
import type { ReadyComponent } from '@belay/plan-components';
import type { Site } from '../cluster/session.ts';
import { isValueOf } from '../inventory/locations.ts';
import { homesIn, type Holdings } from '../inventory/snapshot.ts';
import type { CheckedRelease } from '../preflight/release.ts';
import type { Phase } from '../rotation/phase.ts';
import type { PkiPlan } from '../schema/schema.ts';
import { isDeployed, textsFor, withValueTexts } from './release-values.ts';

export interface Consignment {
  readonly plan: PkiPlan;
  readonly phase: Phase;
  readonly holdings: Holdings;
  readonly checked: CheckedRelease;
  readonly policy: Pick<UpgradeOptions, 'attempts' | 'deadline' | 'staleAfter'>;
}

/**
 * Upgrades one release to the values that it has, with a phase's over them. The plan's values play no part.
 * The ledger is written first, so that no later upgrade can miss what this one did.
 */
export async function deliver(
  site: Site,
  { component, written }: ReadyComponent,
  { plan, phase, holdings, checked, policy }: Consignment,
): Promise<void> {
  const { client } = site.cluster;
  const release = holdings.release(component.id);
  const texts = textsFor(component.id, [phase]);
  const given = written.givesValues ? await written.givenValues() : {};
  let ledger = await site.ask((calls) => readRotationHistory(client, written.release, calls));
  for (const home of homesIn(plan)) {
    const places = [home.certificate, home.key].filter((place) => isValueOf(component.id, place));
    const paths = [...new Set(places.map(({ path }) => path))];
    const text = texts.get(paths[0] ?? '');
    if (text !== undefined) ledger = withRotation(ledger, paths, text, [release.values, given]);
  }
  await site.ask((calls) => writeRotationHistory(client, written.release, ledger, calls));
  if (isDeployed(release, texts)) return;
  if (checked.renderer === undefined)
    throw new Error('a release that lacks its certificates has been rendered');
  await upgradeRelease(await checked.renderer.upgradeWith(withValueTexts(release.values, texts)), {
    ...policy,
    skipIfCurrent: true,
    // An older revision holds the old trust, and the old keys.
    forwardOnly: true,
    keepLeftovers: true,
    signal: site.signal,
    onProgress: (message) => site.patience.say(`${component.id}: ${message}`),
    onWarning: (warning) => site.patience.warn(`${component.id}: ${warning}`),
  });
}
