import type { JsonObject } from '@belay/core';
import { identityOf } from '../manifests/manifest.ts';
import { writtenAt } from '../records/history.fixture.ts';

export const owned = { 'meta.helm.sh/release-name': 'web', 'meta.helm.sh/release-namespace': 'shop' };
export const keep = { 'helm.sh/resource-policy': 'keep' };

export interface ObjectExtras {
  /** Seconds after the fixture's records were written. */
  readonly createdAfter?: number;
  /** Default: those of the release `web`. */
  readonly annotations?: Record<string, string>;
  readonly body?: JsonObject;
}

/** An object called `it`, from a type such as `Secret` or `apps/v1 StatefulSet`. */
export function liveObject(type: string, { createdAfter = 0, annotations = owned, body }: ObjectExtras = {}) {
  const [kind = '', apiVersion = 'v1'] = type.split(' ').toReversed();
  const declared = { apiVersion, kind, metadata: { name: 'it' }, ...body };
  const creationTimestamp = new Date(writtenAt + createdAfter * 1000).toISOString();
  const live = { ...declared, metadata: { name: 'it', annotations, creationTimestamp } };
  return { identity: identityOf(declared, 'shop'), target: Object({ name: 'it' }), declared, live };
}

/** The body of a StatefulSet with one claim for each replica. */
export function withClaims(policy: Record<string, string>, replicas = 1) {
  return { spec: { replicas, volumeClaimTemplates: [{}], persistentVolumeClaimRetentionPolicy: policy } };
}
