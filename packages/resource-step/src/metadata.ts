import { objectAt, textAt, type JsonObject } from '@belay/core';

export function annotationOf(object: JsonObject | undefined, key: string): string | undefined {
  return textAt(object, 'metadata', 'annotations', key);
}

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

export function addressOf(object: JsonObject): { name: string; namespace: string | undefined } {
  return {
    name: textAt(object, 'metadata', 'name') ?? '',
    namespace: textAt(object, 'metadata', 'namespace') || undefined,
  };
}
