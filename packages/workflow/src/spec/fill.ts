import { entriesOf, isJsonObject, type Json, type JsonObject } from '@belay/core';
import type { KeyRef } from './fields.ts';

/** Replaces the tags in a text. */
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

/** An empty text counts as absent, as it does in Go. */
export function fillOptional(text: string | undefined, fill: Fill): string | undefined {
  return text ? fill(text) : undefined;
}

export function fillKeyRef(reference: KeyRef | undefined, fill: Fill): KeyRef | undefined {
  return reference && { ...reference, name: fill(reference.name), key: fill(reference.key) };
}
