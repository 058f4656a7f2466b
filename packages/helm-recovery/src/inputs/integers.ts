// `--set` gives a chart integers, and a values file gives it floats. A release's record does not say which it had.
import { textsIn, type FieldPath, type JsonObject } from '@belay/core';
import { leavesOf } from '../manifests/tree.ts';
import { contentsOfSecret, isSecret } from '../redaction/secret-values.ts';

export interface IntegerValue {
  readonly path: FieldPath;
  readonly text: string;
  /** The flag that gives it to a chart as an integer. */
  readonly flag: string;
}

export function integersIn(values: JsonObject): IntegerValue[] {
  return leavesOf(values).flatMap(([leaf, path]) => {
    if (typeof leaf !== 'bigint' && !Number.isSafeInteger(leaf)) return [];
    return { path, text: String(leaf), flag: `--set=${path.map(escapeKey).join('').slice(1)}=${leaf}` };
  });
}

/** Those of the values that `rendered` prints as floats, and `deployed` does not. */
export function integersPrintedAsFloats(
  values: JsonObject,
  deployed: readonly JsonObject[],
  rendered: readonly JsonObject[],
): IntegerValue[] {
  const [before, after] = [textOf(deployed), textOf(rendered)];
  return integersIn(values).filter(({ text }) => {
    const exponential = Number(text)
      .toExponential()
      .replace(/\+(\d)$/, '+0$1');
    return [exponential, `(float64=${text})`].some((form) => after.includes(form) && !before.includes(form));
  });
}

/** One step of a path, as `--set` reads it. */
function escapeKey(key: string | number): string {
  return typeof key === 'number' ? `[${key}]` : `.${key.replace(/[\\.,=[]/g, '\\$&')}`;
}

function textOf(objects: readonly JsonObject[]): string {
  return [...objects.flatMap(textsIn), ...objects.filter(isSecret).flatMap(contentsOfSecret)].join('\n');
}
