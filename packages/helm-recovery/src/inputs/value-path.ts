import { textAt, type JsonObject } from '@belay/core';

/** The keys of `tls.crt` or `secret.tls\.crt`. Undefined for anything but keys joined by dots. */
export function parseValuePath(valuePath: string): string[] | undefined {
  const keys = valuePath.split(/(?<!\\)\./).map((key) => key.replaceAll('\\.', '.'));
  return keys.every((key) => /^[^[\]\\=,]+$/.test(key)) ? keys : undefined;
}

/** The text at a value path. An empty one counts as none. */
export function valueIn(values: JsonObject | undefined, path: string): string | undefined {
  return textAt(values, ...(parseValuePath(path) ?? [])) || undefined;
}
