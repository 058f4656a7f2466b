// `--set` gives a chart integers, and a values file gives it floats. A release's record does not say which it had.
import { objectAt, textsIn, type JsonObject } from '@belay/core';
import { leavesOf } from '@belay/helm-recovery';
import { fromBase64 } from '../x509/pem.ts';

/** The `--set` flags for those of the values that `rendered` prints as floats and `deployed` does not. Pure. */
export function integerFlags(
  values: JsonObject,
  deployed: readonly JsonObject[],
  rendered: readonly JsonObject[],
): string[] {
  const [before, after] = [textOf(deployed), textOf(rendered)];
  return leavesOf(values).flatMap(([integer, path]) => {
    if (typeof integer !== 'bigint' && !Number.isInteger(integer)) return [];
    const exponential = Number(integer)
      .toExponential()
      .replace(/\+(\d)$/, '+0$1');
    const forms = [exponential, `(float64=${integer})`];
    return forms.some((form) => after.includes(form) && !before.includes(form))
      ? `--set=${path.map(escapeKey).join('').slice(1)}=${integer}`
      : [];
  });
}

/** One step of a path, as `--set` reads it. */
function escapeKey(key: string | number): string {
  return typeof key === 'number' ? `[${key}]` : `.${key.replace(/[\\.,=[]/g, '\\$&')}`;
}

function textOf(objects: readonly JsonObject[]): string {
  const secrets = objects.flatMap((object) =>
    object.kind === 'Secret' ? textsIn(objectAt(object, 'data') ?? {}) : [],
  );
  return [...objects.flatMap(textsIn), ...secrets.map(fromBase64)].join('\n');
}
