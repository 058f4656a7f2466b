import { entriesOf, isJsonObject, type Json, type JsonObject } from '@belay/core';

export type Fill = (text: string) => string;

/** `fill` is applied to each text by itself, so a value can never change the structure. */
export function fillValue(value: Json, fill: Fill): Json {
  if (typeof value === 'string') return fill(value);
  if (Array.isArray(value)) return value.map((item) => fillValue(item, fill));
  return isJsonObject(value) ? fillMap(value, fill) : value;
}

export function fillMap(map: JsonObject, fill: Fill): JsonObject {
  const entries = entriesOf(map).map(([key, value]) => [key, fillValue(value, fill)] as const);
  return Object.fromEntries(entries);
}

/** For a map whose keys are the user's to choose, such as labels. */
export function fillKeys(map: JsonObject, fill: Fill): JsonObject {
  return Object.fromEntries(entriesOf(map).map(([key, value]) => [fill(key), value]));
}
