import {
  BelayError,
  entriesOf,
  goJson,
  isJsonObject,
  objectAt,
  parseJson,
  type JsonObject,
} from '@belay/core';
import { createdBy } from '@belay/kube';
import { annotationOf, withAnnotations } from '../metadata.ts';

export const lastApplied = 'kubectl.kubernetes.io/last-applied-configuration';

/** The manifest with a record of itself, byte for byte as kubectl writes it, so the two can take turns. */
export function withLastApplied(manifest: JsonObject): JsonObject {
  const given = entriesOf(objectAt(manifest, 'metadata', 'annotations') ?? {});
  const bare = withAnnotations(manifest, {
    ...Object.fromEntries(given.map(([key, value]) => [key, value ?? ''])),
    [lastApplied]: undefined,
    [createdBy]: undefined,
  });
  return withAnnotations(bare, { [lastApplied]: `${goJson(bare)}\n` });
}

/** A manifest exported from a cluster brings an old record along, which create and replace renew. */
export function renewLastApplied(manifest: JsonObject): JsonObject {
  return annotationOf(manifest, lastApplied) ? withLastApplied(manifest) : manifest;
}

/** The manifest that was last applied to an object; undefined when none ever was. */
export function lastAppliedOf(live: JsonObject): JsonObject | undefined {
  const record = annotationOf(live, lastApplied);
  if (!record) return undefined;
  try {
    const manifest = parseJson(record);
    if (isJsonObject(manifest)) return manifest;
  } catch {
    // The parser's message quotes the text, which may be a Secret's.
  }
  throw new BelayError('UnexpectedReply', `the annotation ${lastApplied} is not a JSON object`, {
    remedy: 'Remove the annotation from the object, and apply again.',
  });
}
