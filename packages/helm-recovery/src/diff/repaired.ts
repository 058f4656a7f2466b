// What the objects that have drifted would be with their drift undone. Pure.
import type { JsonObject } from '@belay/core';
import { declaredFields, type Drift } from '../live/drift.ts';
import type { LiveObject } from '../live/objects.ts';
import { namedAs } from '../manifests/named.ts';
import { asStored } from '../manifests/resemblance.ts';
import { fieldSetsOf, mergeThreeWay } from './three-way.ts';

/** Without the server's answer, the fields of `old` are merged in here, so that defaults do not look removed. */
export function repairedOf({ live }: LiveObject, old: JsonObject, drift: Drift): JsonObject {
  if (drift.exact) return drift.repaired;
  const declared = asStored(declaredFields(old));
  return mergeThreeWay(asStored(live), declared, declared, fieldSetsOf(live));
}

/** The two sides of a diff of the drift. An object that is gone is only in `repaired`. */
export function sidesOfDrift(drifts: readonly Drift[]): { live: JsonObject[]; repaired: JsonObject[] } {
  return {
    live: drifts.flatMap(({ found }) => (found ? [namedAs(found.live, found.declared)] : [])),
    repaired: drifts.map((drift) => {
      const { found } = drift;
      return found ? namedAs(repairedOf(found, found.declared, drift), found.declared) : drift.repaired;
    }),
  };
}
