import { entriesOf, isJsonObject, sameJson, type Json, type JsonObject } from '@belay/core';

type Leaf = string | number | bigint | boolean | null;
type Path = readonly (string | number)[];

/** A copy with each scalar replaced. Where `replace` gives undefined, a key is left out and an item becomes null. */
export function mapLeaves(
  root: JsonObject,
  replace: (leaf: Leaf, path: Path) => Json | undefined,
): JsonObject {
  const inObject = (object: JsonObject, path: Path): JsonObject =>
    Object.fromEntries(entriesOf(object).map(([key, item]) => [key, visit(item, [...path, key])]));
  const visit = (value: Json, path: Path): Json | undefined => {
    if (Array.isArray(value)) return value.map((item, index) => visit(item, [...path, index]) ?? null);
    return isJsonObject(value) ? inObject(value, path) : replace(value, path);
  };
  return inObject(root, []);
}

/** Each scalar, with the keys and indices that lead to it. */
export function leavesOf(root: JsonObject): [Leaf, Path][] {
  const leaves: [Leaf, Path][] = [];
  mapLeaves(root, (leaf, path) => void leaves.push([leaf, path]));
  return leaves;
}

/** The JSON merge patch that turns one object into the other. */
export function mergePatch(from: JsonObject, to: JsonObject): JsonObject {
  const changed = Object.keys({ ...from, ...to }).filter((key) => !sameJson(from[key], to[key]));
  const patchAt = (before: Json | undefined, after: Json = null): Json =>
    isJsonObject(before) && isJsonObject(after) ? mergePatch(before, after) : after;
  return Object.fromEntries(changed.map((key) => [key, patchAt(from[key], to[key])]));
}

/** `object` without the keys that `shape` lacks, at any depth. Lists stay whole. */
export function withKeysOf(shape: JsonObject, object: JsonObject): JsonObject {
  const shared = entriesOf(object).filter(([key]) => shape[key] !== undefined);
  const prune = (inner: Json | undefined, value: Json): Json =>
    isJsonObject(inner) && isJsonObject(value) ? withKeysOf(inner, value) : value;
  return Object.fromEntries(shared.map(([key, value]) => [key, prune(shape[key], value)]));
}
