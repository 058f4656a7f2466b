import {
  readRotationHistory,
  upgradeRelease,
  withRotation,
  writeRotationHistory,
  type UpgradeOptions,
} from '@belay/helm-recovery';
import type { ReadyComponent } from '@belay/plan-components';
import type { InstalledRelease } from '../inventory/installed-release.ts';
import { componentsAmong, isValueOf, keyPairLocations } from '../inventory/locations.ts';
import type { PlanScope } from '../inventory/snapshot.ts';
import { isDeployed, valueOverridesOf, withOverrides } from '../phases/overrides.ts';
import { locationsOf, type RotationPhase } from '../phases/phase.ts';
import type { CheckedRelease } from '../preflight/release.ts';

export type UpgradePolicy = Pick<UpgradeOptions, 'attempts' | 'deadline' | 'staleAfter'>;

/** The components that a phase upgrades: verifiers first, and otherwise in the plan's order. */
export function upgradeOrder(phase: RotationPhase, ready: readonly ReadyComponent[]): ReadyComponent[] {
  const verifiers = componentsAmong(locationsOf(phase, 'verifier'));
  const rank = ({ component }: ReadyComponent): number => Number(!verifiers.includes(component.id));
  return ready
    .filter(({ component }) => componentsAmong(locationsOf(phase)).includes(component.id))
    .toSorted((a, b) => rank(a) - rank(b));
}

/**
 * Upgrades one release to its own values with the phase's over them. The plan's values play no part.
 * The rotation history is written first, so that no later upgrade can put a replaced certificate back.
 */
export async function upgradeComponent(
  { session, plan, policy }: PlanScope & { readonly policy: UpgradePolicy },
  { component: { id }, asWritten }: ReadyComponent,
  phase: RotationPhase,
  { release, renderer }: CheckedRelease & { readonly release: InstalledRelease },
): Promise<void> {
  const { client } = session;
  const overrides = valueOverridesOf(id, [phase]);
  const given = asWritten.givesValues ? await asWritten.givenValues() : {};
  let history = await session.request((calls) => readRotationHistory(client, asWritten.release, calls));
  for (const { certificate, key } of keyPairLocations(plan)) {
    const values = [certificate, key].filter((location) => isValueOf(id, location));
    const paths = [...new Set(values.map(({ path }) => path))];
    const text = overrides.get(paths[0] ?? '');
    if (text !== undefined) history = withRotation(history, paths, text, [release.values, given]);
  }
  await session.request((calls) => writeRotationHistory(client, asWritten.release, history, calls));
  if (isDeployed(release, overrides)) return;
  if (renderer === undefined) throw new Error('a release that needs new certificates has no renderer');
  await upgradeRelease(await renderer.upgradeWith(withOverrides(release.values, overrides)), {
    ...policy,
    skipIfCurrent: true,
    // A rollback would bring back the old bundles and the old keys.
    forwardOnly: true,
    keepLeftovers: true,
    signal: session.signal,
    onProgress: (message) => session.progress(`${id}: ${message}`),
    onWarning: (warning) => session.warn(`${id}: ${warning}`),
  });
}
