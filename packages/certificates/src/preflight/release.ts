// Refuses an upgrade that would change more than certificates, or whose chart would not use them.
import { sameJson, type JsonObject } from '@belay/core';
import { valueIn, withRotatedValues, type ValueOverrides } from '@belay/helm-recovery';
import type { ReadyComponent } from '@belay/plan-components';
import type { ClusterSession } from '../cluster/session.ts';
import { refusal } from '../errors.ts';
import type { InstalledRelease, RevisionContents } from '../inventory/installed-release.ts';
import {
  bundleLocations,
  chartValuesOf,
  decodeValue,
  isSameLocation,
  type ChartValue,
} from '../inventory/locations.ts';
import type { PlanSnapshot } from '../inventory/snapshot.ts';
import { isDeployed, valueOverridesOf, withOverrides } from '../phases/overrides.ts';
import type { RotationPhase } from '../phases/phase.ts';
import type { Pki } from '../schema/schema.ts';
import { containsPem } from '../x509/embedded.ts';
import { expectOnlyCertificates, type DiffListener } from './only-certificates.ts';
import type { DeliveredPem } from './other-changes.ts';
import { ReleaseRenderer, type RenderContext } from './release-renderer.ts';
import { expectValuesUsed } from './values-used.ts';

export interface ReleaseContext extends RenderContext {
  /** Whether an earlier run began the rotation, and so may have left a failed revision. */
  readonly resumed: boolean;
  readonly onDiff: DiffListener | undefined;
}

export interface CheckedRelease {
  /** The newest revision at the time of the check. */
  readonly revision: number;
  /** Undefined if the release has the certificates already. */
  readonly renderer: ReleaseRenderer | undefined;
}

/** Checks the upgrade that each of these phases makes on top of the phases before it. */
export async function checkRelease(
  context: ReleaseContext,
  prepared: ReadyComponent,
  snapshot: PlanSnapshot,
  phases: readonly RotationPhase[],
): Promise<CheckedRelease> {
  const { id } = prepared.component;
  const release = snapshot.release(id);
  const due = phases.filter((phase) => {
    const overrides = valueOverridesOf(id, [phase]);
    return overrides.size > 0 && !isDeployed(release, overrides);
  });
  if (due.length === 0) return { revision: release.number, renderer: undefined };
  const deployed = deployedRevision(id, release, context.resumed ? chartValuesOf(id, context.plan) : []);
  await expectNotReverted(context.session, prepared, release.values);
  const renderer = await ReleaseRenderer.of(context, prepared, deployed);
  for (const [index, phase] of due.entries()) {
    const overrides = valueOverridesOf(id, due.slice(0, index + 1));
    const values = withOverrides(release.values, overrides);
    await expectValuesUsed(id, phase, values, renderer);
    const delivered = deliveredPems(context.plan, id, overrides, snapshot);
    const rotated = await renderer.render(values);
    await expectOnlyCertificates({ ...context, id, release, renderer, delivered }, rotated);
  }
  return { revision: release.number, renderer };
}

/** The revision to start from. Failed attempts since then must have had its values, apart from `ignored`. */
export function deployedRevision(
  id: string,
  { deployed, attempts }: InstalledRelease,
  ignored: readonly ChartValue[],
): RevisionContents {
  const object = `component ${id}`;
  if (deployed === undefined)
    throw refusal(
      object,
      'it has no deployed revision to start from',
      'Install it first: belay upgrade --plan.',
    );
  const blanks = new Map(ignored.map(({ path }) => [path, '']));
  const other = attempts.find(
    ({ values }) => !sameJson(withOverrides(values, blanks), withOverrides(deployed.values, blanks)),
  );
  if (other === undefined) return deployed;
  throw refusal(
    object,
    `revision ${other.number} did not finish, and has other values than the deployed revision ${deployed.number}`,
    'Finish that upgrade, or undo it with belay recover --rollback.',
  );
}

/** Plain Helm may have put back a certificate that an earlier rotation replaced. */
async function expectNotReverted(
  session: ClusterSession,
  { component, asWritten }: ReadyComponent,
  values: JsonObject,
): Promise<void> {
  const { kept } = await session.request(async (calls) =>
    withRotatedValues(await asWritten.withValues(values), calls),
  );
  const [stale] = [...kept].find(([path, text]) => valueIn(values, path) !== text) ?? [];
  if (stale === undefined) return;
  const reason = `its value ${stale} has gone back to what an earlier rotation replaced`;
  throw refusal(`component ${component.id}`, reason, 'Put the rotated one back first: belay upgrade --plan.');
}

function deliveredPems(
  plan: Pki,
  id: string,
  overrides: ValueOverrides,
  snapshot: PlanSnapshot,
): DeliveredPem[] {
  const bundles = plan.authorities.flatMap(bundleLocations);
  const inUse = snapshot.release(id).objects();
  return chartValuesOf(id, plan).flatMap((location) => {
    const [text, before] = [overrides.get(location.path), snapshot.pemAt(location)];
    const pem = text === undefined ? before : decodeValue(text, location);
    const isBundle = bundles.some((bundle) => isSameLocation(bundle, location));
    return pem ? { pem, before: isBundle && before && containsPem(inUse, before) ? before : undefined } : [];
  });
}
