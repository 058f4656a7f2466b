// `--set` gives a chart integers, and a values file gives it floats. A release's record does not say which it had.
import { entriesOf, isJsonObject, objectAt, type Json, type JsonObject } from '@belay/core';
import { stringsIn } from '../x509/embedded.ts';
import { fromBase64 } from '../x509/pem.ts';

/** The `--set` flags for those of the values that `rendered` prints as floats and `deployed` does not. Pure. */
export function integerFlags(
  values: JsonObject,
  deployed: readonly JsonObject[],
  rendered: readonly JsonObject[],
): string[] {
  const [before, after] = [textOf(deployed), textOf(rendered)];
  return integersIn(values, '').flatMap(([path, integer]) => {
    const exponential = Number(integer)
      .toExponential()
      .replace(/\+(\d)$/, '+0$1');
    const forms = [exponential, `(float64=${integer})`];
    return forms.some((form) => after.includes(form) && !before.includes(form))
      ? `--set=${path}=${integer}`
      : [];
  });
}

function integersIn(value: Json, path: string): [string, number | bigint][] {
  if (Array.isArray(value)) return value.flatMap((item, index) => integersIn(item, `${path}[${index}]`));
  if (isJsonObject(value))
    return entriesOf(value).flatMap(([key, item]) =>
      integersIn(item, `${path}${path && '.'}${key.replace(/[\\.,=[]/g, '\\$&')}`),
    );
  return typeof value === 'bigint' || (typeof value === 'number' && Number.isInteger(value))
    ? [[path, value]]
    : [];
}

function textOf(objects: readonly JsonObject[]): string {
  const secrets = objects.flatMap((object) =>
    object.kind === 'Secret' ? stringsIn(objectAt(object, 'data') ?? {}) : [],
  );
  return [...objects.flatMap(stringsIn), ...secrets.map(fromBase64)].join('\n');
}
