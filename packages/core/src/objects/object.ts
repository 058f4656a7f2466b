import type { V1Condition, V1ObjectMeta } from '@kubernetes/client-node/dist/gen/models/all.js';
import { isJsonObject, textAt, valueAt, type Json } from '../json.ts';
import { matches, wellTyped, type Described, type Fields, type FieldsOf } from './fields.ts';

const metadata = {
  name: 'string',
  generateName: 'string',
  namespace: 'string',
  uid: 'string',
  resourceVersion: 'string',
  generation: 'int64',
  creationTimestamp: 'time',
  deletionTimestamp: 'string',
  deletionGracePeriodSeconds: 'int64',
  labels: 'stringMap',
  annotations: 'stringMap',
  finalizers: ['string'],
  ownerReferences: [
    { apiVersion: 'string', kind: 'string', name: 'string', uid: 'string', controller: 'boolean' },
  ],
  managedFields: [
    {
      manager: 'string',
      apiVersion: 'string',
      operation: 'string',
      subresource: 'string',
      time: 'time',
      fieldsV1: 'json',
    },
  ],
} as const satisfies FieldsOf<V1ObjectMeta>;

export const condition = {
  type: 'string',
  status: 'string',
  reason: 'string',
  message: 'string',
  lastTransitionTime: 'time',
} as const satisfies FieldsOf<V1Condition>;

/** What the status of any kind has by convention, if at all. */
const commonStatus = {
  phase: 'string',
  reason: 'string',
  message: 'string',
  observedGeneration: 'int64',
  conditions: [{ ...condition, observedGeneration: 'int64' }],
} as const;

export type ObjectMeta = Described<typeof metadata>;
export type CommonStatus = Described<typeof commonStatus>;
export type StatusCondition = NonNullable<CommonStatus['conditions']>[number];

/** An object as the API server sends it. Fields that are not named here are still in it. */
export type KubeObject<Body = { readonly spec?: Json; readonly status?: Json }> = Body & {
  readonly apiVersion?: string;
  readonly kind?: string;
  readonly metadata: ObjectMeta;
};

const anyObject = { apiVersion: 'string', kind: 'string', metadata } as const;

export function isKubeObject(value: Json | undefined): value is KubeObject {
  return isJsonObject(value) && value.metadata !== undefined && matches(anyObject, value);
}

/**
 * The value itself, or a copy in which missing metadata is empty and a field of the wrong type is absent. Manifests
 * and aggregated API servers have such fields, and one must not end the list or the watch that its object is in.
 */
export function asKubeObject(value: Json | undefined): KubeObject {
  return isKubeObject(value) ? value : { ...wellTyped(anyObject, value), metadata: metadataOf(value) };
}

/** The same, for the fields of one kind too. */
export function narrow<F extends Fields>(value: Json | undefined, fields: F): KubeObject<Described<F>>;
export function narrow(value: Json | undefined, fields: Fields): unknown {
  return wellTyped(fields, asKubeObject(value));
}

/** For reading a manifest that no server has checked: a null or a field of the wrong type is absent. */
export function metadataOf(manifest: Json | undefined): ObjectMeta {
  return wellTyped(metadata, valueAt(manifest, 'metadata')) ?? {};
}

/** For reading the status of any kind: a null or a field of the wrong type is absent. */
export function statusOf(object: Json | undefined): CommonStatus {
  return wellTyped(commonStatus, valueAt(object, 'status')) ?? {};
}

/** Unlike `labels[key]`, this is safe for a key that a user chose, such as `constructor`. */
export function labelOf(object: Json | undefined, key: string): string | undefined {
  return textAt(object, 'metadata', 'labels', key);
}

export function annotationOf(object: Json | undefined, key: string): string | undefined {
  return textAt(object, 'metadata', 'annotations', key);
}
