/** JSON in which an integer too large for a double is a `bigint`, so that it keeps every digit. */
export type Json = null | boolean | number | bigint | string | Json[] | JsonObject;

export interface JsonObject {
  [key: string]: Json | undefined;
}

export function isJsonObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** The value at a path of own keys and indices, or undefined. Never reaches a prototype. */
export function valueAt(root: Json | undefined, ...path: readonly (string | number)[]): Json | undefined {
  let value = root;
  for (const key of path) {
    if (typeof key === 'number') value = Array.isArray(value) ? value[key] : undefined;
    else value = isJsonObject(value) && Object.hasOwn(value, key) ? value[key] : undefined;
  }
  return value;
}

export function textAt(root: Json | undefined, ...path: readonly (string | number)[]): string | undefined {
  const value = valueAt(root, ...path);
  return typeof value === 'string' ? value : undefined;
}

export function numberAt(root: Json | undefined, ...path: readonly (string | number)[]): number | undefined {
  const value = valueAt(root, ...path);
  return typeof value === 'number' ? value : undefined;
}

export function objectAt(
  root: Json | undefined,
  ...path: readonly (string | number)[]
): JsonObject | undefined {
  const value = valueAt(root, ...path);
  return isJsonObject(value) ? value : undefined;
}

/** The list at a path; empty when there is none. */
export function listAt(root: Json | undefined, ...path: readonly (string | number)[]): Json[] {
  const value = valueAt(root, ...path);
  return Array.isArray(value) ? value : [];
}

/** The map of texts at a path, such as labels, as `key=value`. */
export function pairsAt(root: Json | undefined, ...path: readonly (string | number)[]): string[] {
  return entriesOf(objectAt(root, ...path) ?? {}).map(([key, value]) => `${key}=${textAt(value) ?? ''}`);
}

/** The entries that have a value. */
export function entriesOf(object: JsonObject): [string, Json][] {
  return Object.entries(object).filter((entry): entry is [string, Json] => entry[1] !== undefined);
}

/** Every text and long number in a tree of values. */
export function textsIn(value: Json | undefined): string[] {
  if (Array.isArray(value)) return value.flatMap(textsIn);
  if (isJsonObject(value)) return entriesOf(value).flatMap(([, item]) => textsIn(item));
  if (typeof value === 'string') return [value];
  return (typeof value === 'number' || typeof value === 'bigint') && String(value).length > 5
    ? [String(value)]
    : [];
}

/** Equality of content: the order of keys does not count. */
export function sameJson(a: Json | undefined, b: Json | undefined): boolean {
  if (Array.isArray(a) && Array.isArray(b)) {
    return a.length === b.length && a.every((item, index) => sameJson(item, b[index]));
  }
  if (isJsonObject(a) && isJsonObject(b)) {
    const entries = entriesOf(a);
    return (
      entries.length === entriesOf(b).length &&
      entries.every(([key, value]) => sameJson(value, valueAt(b, key)))
    );
  }
  // A large float, such as 1e18, comes back from the server as an integer.
  const mixed =
    (typeof a === 'bigint' && typeof b === 'number') || (typeof a === 'number' && typeof b === 'bigint');
  return mixed ? String(a) === String(b) : a === b;
}

/** An integer in its one representation: a number where that is exact. */
export function exactInteger(integer: bigint): number | bigint {
  return Number.isSafeInteger(Number(integer)) ? Number(integer) : integer;
}
