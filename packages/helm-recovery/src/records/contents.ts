import { objectAt, type JsonObject } from '@belay/core';
import { objectsIn } from '../manifests/manifest.ts';
import { hooksOf, manifestOf, type Rendered, type Revision } from './revision.ts';

/** It holds values and Secrets, so never log it. */
export interface Contents {
  /** Those that the user gave. */
  readonly values: JsonObject;
  /** The chart's own. */
  readonly defaults: JsonObject;
  /** What was rendered, without hooks. */
  objects(): JsonObject[];
  hooks(): JsonObject[];
}

/** Undefined for a record that cannot be decoded. */
export function contentsOf(revision: Revision): Contents | undefined {
  const { body } = revision;
  return (
    body && {
      values: objectAt(body, 'config') ?? {},
      defaults: objectAt(body, 'chart', 'values') ?? {},
      objects: () => objectsIn(manifestOf(revision)),
      hooks: () => hookObjectsOf(revision),
    }
  );
}

export function hookObjectsOf(record: Rendered | undefined): JsonObject[] {
  return hooksOf(record).flatMap(({ manifest }) => objectsIn(manifest));
}

/** Those of its manifest, then its hooks. */
export function objectsOf(record: Rendered | undefined): JsonObject[] {
  return [...objectsIn(manifestOf(record)), ...hookObjectsOf(record)];
}
