// What the schemas of Argo's objects are made of.
import { entriesOf, isJsonObject, type Json, type JsonObject } from '@belay/core';
import * as z from 'zod/mini';

/** An object schema for the fields that Belay acts on. Argo's `others` pass too, so that a check can refuse them by name. */
export function fields<Shape extends z.core.$ZodLooseShape>(
  shape: Shape,
  others: readonly string[],
): z.ZodMiniObject<Shape> {
  const known = Object.fromEntries(others.map((name) => [name, z.optional(z.unknown())]));
  return z.strictObject({ ...known, ...shape });
}

export const text = z.optional(z.string());
export const flag = z.optional(z.boolean());
export const texts = z.optional(z.array(z.string()));
export const textMap = z.optional(z.record(z.string(), z.string()));
export const count = z.optional(z.int().check(z.minimum(0)));
export const map = z.custom<JsonObject>(isJsonObject, 'must be a map');
export const keyRef = z.strictObject({ name: z.string(), key: z.string(), optional: flag });
export type KeyRef = z.infer<typeof keyRef>;

/** Text that may be written as a bare number or boolean. */
export const scalar = z.pipe(
  z.union(
    [z.string(), z.number(), z.bigint(), z.boolean()],
    'must be text, a number or a boolean. Put it in quotes.',
  ),
  z.transform(String),
);

/** Go reads a null field as absent. In a loop's items it is data, and to Helm it removes one of the chart's defaults. */
export function withoutNullFields(value: Json, parent = ''): Json {
  if (Array.isArray(value)) return value.map((item) => withoutNullFields(item));
  if (!isJsonObject(value)) return value;
  const isData = (key: string): boolean => key === 'withItems' || (parent === 'helm' && key === 'values');
  return Object.fromEntries(
    entriesOf(value).flatMap(([key, item]) =>
      item === null ? [] : [[key, isData(key) ? item : withoutNullFields(item, key)]],
    ),
  );
}
