// The values that a rotation gives a release. Pure.
import { objectAt, sameJson, type Json, type JsonObject } from '@belay/core';
import { parseValuePath, type ValueOverrides } from '@belay/helm-recovery';
import { withText } from '../files/yaml-edit.ts';
import type { InstalledRelease } from '../inventory/installed-release.ts';
import { encodeValue, isValueOf } from '../inventory/locations.ts';
import type { RotationPhase } from './phase.ts';

/** What these phases, in order, put in a component's values. */
export function valueOverridesOf(component: string, phases: readonly RotationPhase[]): ValueOverrides {
  return new Map(
    phases
      .flatMap(({ deliveries }) => deliveries)
      .flatMap(({ location, pem }) =>
        isValueOf(component, location) ? [[location.path, encodeValue(pem, location)] as const] : [],
      ),
  );
}

export function withOverrides(values: JsonObject, overrides: ValueOverrides): JsonObject {
  const edits = [...overrides].map(([path, text]) => ({ path: parseValuePath(path) ?? [], text }));
  return objectAt(edits.reduce<Json>(withText, values)) ?? values;
}

/** Whether the release needs no upgrade to have these values. */
export function isDeployed(
  { values, number, deployed }: InstalledRelease,
  overrides: ValueOverrides,
): boolean {
  return deployed?.number === number && sameJson(values, withOverrides(values, overrides));
}
