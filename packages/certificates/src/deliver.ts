import { upgradeRelease, type UpgradeOptions } from '@belay/helm-recovery';
import {
  readLedger,
  valueIn,
  withEntry,
  writeLedger,
  type Plan,
  type ReadyComponent,
} from '@belay/upgrade-plan';
import { homesIn, type Holdings } from './holdings.ts';
import type { Phase } from './phase.ts';
import { encode, isSamePlace, type ChartValue, type Place } from './place.ts';
import type { Site } from './site.ts';

export interface Consignment {
  readonly plan: Plan;
  readonly phase: Phase;
  readonly holdings: Holdings;
  readonly policy: Pick<UpgradeOptions, 'attempts' | 'deadline' | 'staleAfter'>;
}

/**
 * Upgrades one release with a phase's values. Its other certificates stay as they are in the cluster, whatever
 * the plan's files say. The ledger is written first, so that no later upgrade can miss what this one did.
 */
export async function deliver(
  site: Site,
  item: ReadyComponent,
  { plan, phase, holdings, policy }: Consignment,
): Promise<void> {
  const { component, written } = item;
  const { client } = site.cluster;
  const isHere = (place: Place | undefined): place is ChartValue =>
    place !== undefined && 'component' in place && place.component === component.id;
  const stored = holdings.release(component.id).values;
  const given = written.givesValues ? await written.givenValues() : {};
  // What was rotated under an entry that the plan no longer has is kept too.
  const texts = new Map(item.kept);
  let ledger = await site.ask((calls) => readLedger(client, written.release, calls));
  for (const home of homesIn(plan)) {
    const places = [home.certificate, home.key].filter(isHere);
    for (const place of places) {
      const delivery = phase.deliveries.find((found) => isSamePlace(found.place, place));
      const text = delivery ? encode(delivery.pem, place) : valueIn(stored, place.path);
      if (text !== undefined) texts.set(place.path, text);
    }
    const paths = [...new Set(places.map(({ path }) => path))];
    const text = texts.get(paths[0] ?? '');
    if (text !== undefined) ledger = withEntry(ledger, paths, text, [stored, given]);
  }
  await site.ask((calls) => writeLedger(client, written.release, ledger, calls));
  await upgradeRelease(await written.overriding(texts, stored), {
    ...policy,
    crds: component.crds,
    skipIfCurrent: true,
    // An older revision holds the old trust, and the old keys.
    forwardOnly: true,
    signal: site.signal,
    onProgress: (message) => site.patience.say(`${component.id}: ${message}`),
    onWarning: (warning) => site.patience.warn(`${component.id}: ${warning}`),
  });
}
