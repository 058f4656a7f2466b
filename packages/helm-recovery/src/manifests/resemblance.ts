// Compares what a chart rendered with what the API server made of it.
import {
  entriesOf,
  isJsonObject,
  listAt,
  quantityOf,
  objectAt,
  sameJson,
  textAt,
  valueAt,
  type Json,
  type JsonObject,
} from '@belay/core';
import { isSecret } from '../redaction/secret-values.ts';

/** The fields of an object that an update can change, in the form that the server stores. */
export function asStored(object: JsonObject): JsonObject {
  const { labels, annotations, finalizers } = objectAt(object, 'metadata') ?? {};
  const stored = { ...object, status: undefined, metadata: { labels, annotations, finalizers } };
  if (!isSecret(object)) return stored;
  const encoded = entriesOf(objectAt(object, 'stringData') ?? {}).map(
    ([key, text]) => [key, Buffer.from(textAt(text) ?? '').toString('base64')] as const,
  );
  const data = { ...objectAt(object.data), ...Object.fromEntries(encoded) };
  return { ...stored, stringData: undefined, data };
}

/** Whether a live value is what the server makes of a rendered one: it adds defaults, and normalises quantities. */
export function resembles(live: Json | undefined, rendered: Json | undefined): boolean {
  if (live === undefined || rendered === null || rendered === undefined) return isEmpty(rendered);
  if (isJsonObject(rendered))
    return entriesOf(rendered).every(([key, value]) => resembles(valueAt(live, key), value));
  if (Array.isArray(rendered))
    return (
      listAt(live).length === rendered.length &&
      rendered.every((item, index) => resembles(valueAt(live, index), item))
    );
  return (
    sameJson(live, rendered) ||
    (typeof live === 'string' && quantityOf(live) === quantityOf(String(rendered)))
  );
}

/** Whether the server would omit this value from an object. */
export function isEmpty(value: Json | undefined): boolean {
  return typeof value === 'object' && value !== null ? Object.keys(value).length === 0 : !value;
}
