import { objectAt, type JsonObject } from '@belay/core';

/** A copy with these fields of `metadata` set. Undefined removes one. */
export function withMetadata(object: JsonObject, fields: JsonObject): JsonObject {
  return { ...object, metadata: { ...objectAt(object, 'metadata'), ...fields } };
}

/** A copy with these annotations set. Undefined removes one. */
export function withAnnotations(object: JsonObject, annotations: JsonObject): JsonObject {
  return withMetadata(object, {
    annotations: { ...objectAt(object, 'metadata', 'annotations'), ...annotations },
  });
}
