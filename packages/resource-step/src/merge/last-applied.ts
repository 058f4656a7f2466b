import {
  annotationOf,
  BelayError,
  entriesOf,
  goJson,
  isJsonObject,
  objectAt,
  tryParseJson,
} from '@belay/core';
import type { JsonObject } from '@belay/core';
import { createdBy } from '@belay/kube';
import { withAnnotations } from '../metadata.ts';

export const lastApplied = 'kubectl.kubernetes.io/last-applied-configuration';

/** The manifest with its last-applied annotation, byte for byte as kubectl writes it, so either can apply next. */
export function withLastApplied(manifest: JsonObject): JsonObject {
  const given = entriesOf(objectAt(manifest, 'metadata', 'annotations') ?? {});
  const bare = withAnnotations(manifest, {
    ...Object.fromEntries(given.map(([key, value]) => [key, value ?? ''])),
    [lastApplied]: undefined,
    [createdBy]: undefined,
  });
  return withAnnotations(bare, { [lastApplied]: `${goJson(bare)}\n` });
}

/** A manifest exported from a cluster has an old last-applied annotation, which create and replace renew. */
export function renewLastApplied(manifest: JsonObject): JsonObject {
  return annotationOf(manifest, lastApplied) ? withLastApplied(manifest) : manifest;
}

/** The manifest that was last applied to an object; undefined when none ever was. */
export function lastAppliedOf(live: JsonObject): JsonObject | undefined {
  const record = annotationOf(live, lastApplied);
  if (!record) return undefined;
  const manifest = tryParseJson(record);
  if (isJsonObject(manifest)) return manifest;
  throw new BelayError('UnexpectedReply', `the annotation ${lastApplied} is not a JSON object`, {
    remedy: 'Remove the annotation from the object, and apply again.',
  });
}
