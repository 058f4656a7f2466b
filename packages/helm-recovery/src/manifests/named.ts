import { metadataOf, objectAt, type JsonObject } from '@belay/core';
import { asStored } from './resemblance.ts';

/** The fields of an object that an update can change, under the name that the manifest gives it. */
export function namedAs(object: JsonObject, declared: JsonObject): JsonObject {
  const stored = asStored(object);
  const { name, namespace } = metadataOf(declared);
  return { ...stored, metadata: { ...objectAt(stored.metadata), name, namespace } };
}
