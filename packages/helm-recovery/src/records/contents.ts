import type { JsonObject } from '@belay/core';
import { objectsIn } from '../manifests/manifest.ts';
import type { ReleaseRecord, Revision } from './revision.ts';

/** What a revision was given and what it rendered. It holds values and Secrets, so never log it. */
export interface Contents {
  /** The values that the user gave. */
  readonly values: JsonObject;
  /** The chart's own values. */
  readonly defaults: JsonObject;
  /** What was rendered, without hooks. */
  objects(): JsonObject[];
  hooks(): JsonObject[];
}

/** Undefined for a record that cannot be decoded. */
export function contentsOf(revision: Revision): Contents | undefined {
  const { body, values, defaults, manifest } = revision;
  const objects = (): JsonObject[] => objectsIn(manifest);
  return body && { values, defaults, objects, hooks: () => revision.hookObjects() };
}

/** The objects of the manifest, then the hooks. */
export function objectsOf(record: ReleaseRecord | undefined): JsonObject[] {
  return record ? [...objectsIn(record.manifest), ...record.hookObjects()] : [];
}
