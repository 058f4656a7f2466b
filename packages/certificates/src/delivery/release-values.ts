// The values that a rotation gives a release. Pure.
import { objectAt, sameJson, type JsonObject } from '@belay/core';
import { parseValuePath, type ValueOverrides } from '@belay/helm-recovery';
import { encode, isValueOf } from '../inventory/locations.ts';
import type { Installed } from '../inventory/snapshot.ts';
import type { Phase } from '../rotation/phase.ts';

/** What these phases, in order, put in a component's values. */
export function textsFor(component: string, phases: readonly Phase[]): ValueOverrides {
  return new Map(
    phases
      .flatMap(({ deliveries }) => deliveries)
      .flatMap(({ place, pem }) =>
        isValueOf(component, place) ? [[place.path, encode(pem, place)] as const] : [],
      ),
  );
}

export function withValueTexts(values: JsonObject, texts: ValueOverrides): JsonObject {
  const set = (root: JsonObject, [key = '', ...rest]: readonly string[], text: string): JsonObject => ({
    ...root,
    [key]: rest.length === 0 ? text : set(objectAt(root, key) ?? {}, rest, text),
  });
  return [...texts].reduce((root, [path, text]) => set(root, parseValuePath(path) ?? [], text), values);
}

/** Whether the release needs no upgrade to have these texts. */
export function isDeployed({ values, number, deployed }: Installed, texts: ValueOverrides): boolean {
  return deployed?.number === number && sameJson(values, withValueTexts(values, texts));
}
