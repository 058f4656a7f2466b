// A values file cannot give a chart an integer, so the integers that a chart depends on go to `--set`.
import { formatPath, sameJson, type JsonObject } from '@belay/core';
import { contentsOfSecret, isSecret, mapLeaves, type IntegerValue } from '@belay/helm-recovery';

export interface PlacedValues {
  readonly values: JsonObject;
  readonly flags: readonly string[];
  /** The paths of the integers that have become text. */
  readonly asText: readonly string[];
}

/** A flag shows in the plan. So an integer that may be a password stays in the file, as text, which prints the same. */
export function placeIntegers(
  values: JsonObject,
  integers: readonly IntegerValue[],
  deployed: readonly JsonObject[],
): PlacedValues {
  const secrets = deployed.filter(isSecret).flatMap(contentsOfSecret);
  const mayBeSecret = ({ path, text }: IntegerValue): boolean =>
    /pass|pwd|secret$|token$|pin$|key$/i.test(String(path.at(-1))) ||
    secrets.some((secret) => secret === text || (text.length >= 6 && secret.includes(text)));
  const placed = mapLeaves(values, (leaf, at) => {
    const integer = integers.find(({ path }) => sameJson([...path], [...at]));
    if (integer === undefined) return leaf;
    // A list keeps its item, so that the indices stay.
    return mayBeSecret(integer) ? integer.text : typeof at.at(-1) === 'number' ? leaf : undefined;
  });
  return {
    values: placed,
    asText: integers.filter(mayBeSecret).map(({ path }) => formatPath(path)),
    flags: integers.filter((integer) => !mayBeSecret(integer)).map(({ flag }) => flag),
  };
}
