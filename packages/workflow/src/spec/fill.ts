import { entriesOf, isJsonObject, type Json, type JsonObject } from '@belay/core';

export type Fill = (text: string) => string;

/** `fill` is applied to each text by itself, so a value can never change the structure. */
export function fillMap(map: JsonObject, fill: Fill): JsonObject {
  const fillValue = (value: Json): Json => {
    if (typeof value === 'string') return fill(value);
    if (Array.isArray(value)) return value.map(fillValue);
    return isJsonObject(value) ? fillMap(value, fill) : value;
  };
  return Object.fromEntries(entriesOf(map).map(([key, value]) => [key, fillValue(value)]));
}
