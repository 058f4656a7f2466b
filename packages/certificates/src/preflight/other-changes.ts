// Tells the changes that a rotation's certificates cause from any other change. Pure.
import { isJsonObject, sameJson, valueAt, type Json, type JsonObject } from '@belay/core';
import { isHook } from '@belay/helm-recovery';
import { isSecretOrConfigMap } from '../cluster/objects.ts';
import { containsPem, embeddedBlocks, withoutBlocks } from '../x509/embedded.ts';
import { pemBlocks, type PemBlock } from '../x509/pem.ts';
import type { ObjectIndex } from './rendered-objects.ts';

/** A certificate, key or bundle that a release is to have. */
export interface DeliveredPem {
  readonly pem: string;
  /** For a bundle that is in use: what it held. The upgrade may remove no other authority. */
  readonly before?: string | undefined;
}

export interface RenderComparison<T> {
  /** What is there now. */
  readonly actual: T;
  /** What an upgrade gives with the certificates that are there now. */
  readonly unrotated: readonly T[];
  /** What it gives with the new ones. */
  readonly rotated: T;
}

/**
 * Whether something would change for another reason than the certificates. A field that would stay as it is
 * without them derives from them, as a checksum does.
 */
export function hasOtherChange(
  { actual, unrotated, rotated }: RenderComparison<Json | undefined>,
  delivered: readonly DeliveredPem[],
): boolean {
  if ([rotated, ...unrotated].some((other) => sameJson(actual, other))) return false;
  const changesAt = (key: string | number): boolean => {
    const at = (value: Json | undefined): Json | undefined => valueAt(value, key);
    const field = { actual: at(actual), unrotated: unrotated.map(at), rotated: at(rotated) };
    return hasOtherChange(field, delivered);
  };
  if (isJsonObject(actual) && isJsonObject(rotated))
    return Object.keys({ ...actual, ...rotated }).some(changesAt);
  if (Array.isArray(actual) && Array.isArray(rotated) && actual.length === rotated.length)
    return actual.some((_, index) => changesAt(index));
  const old = actual ?? '';
  return !(typeof old === 'string' && typeof rotated === 'string' && isDelivery(old, rotated, delivered));
}

/** Whether two texts differ only by delivered PEM, as when it displaces a certificate that the chart generated. */
function isDelivery(old: string, next: string, delivered: readonly DeliveredPem[]): boolean {
  const [had, has] = [embeddedBlocks(old), embeddedBlocks(next)];
  const allIn = (blocks: PemBlock[], known: PemBlock[]): boolean =>
    blocks.every(({ body }) => known.some((other) => other.body === body));
  const arrived = delivered.filter(({ pem }) => containsPem(next, pem));
  return (
    withoutBlocks(old) === withoutBlocks(next) &&
    allIn(has, [...had, ...arrived.flatMap(({ pem }) => pemBlocks(pem))]) &&
    arrived.some(({ before }) => before === undefined || allIn(had, [...has, ...pemBlocks(before)]))
  );
}

export function objectsWithOtherChanges(
  { actual, unrotated, rotated }: RenderComparison<ObjectIndex>,
  delivered: readonly DeliveredPem[],
): string[] {
  return [...new Set([...actual.keys(), ...rotated.keys()])].filter((id) => {
    const versions = unrotated.map((objects) => objects.get(id));
    return hasOtherChange(
      { actual: actual.get(id), unrotated: versions, rotated: rotated.get(id) },
      delivered,
    );
  });
}

/** The objects that an upgrade deletes, except a Secret or a ConfigMap that is only renamed after its certificate. */
export function deletedObjects(
  actual: ObjectIndex,
  rotated: ObjectIndex,
  delivered: readonly DeliveredPem[],
): string[] {
  const added = [...rotated].flatMap(([id, object]) => (actual.has(id) ? [] : [object]));
  const isRenamed = (object: JsonObject): boolean =>
    isSecretOrConfigMap(object) &&
    added.some(
      (next) =>
        next.kind === object.kind &&
        delivered.some(({ pem }) => containsPem(next, pem)) &&
        !hasOtherChange(
          { actual: { ...object, metadata: null }, unrotated: [], rotated: { ...next, metadata: null } },
          delivered,
        ),
    );
  return [...actual].flatMap(([id, object]) =>
    rotated.has(id) || isHook(object) || isRenamed(object) ? [] : id,
  );
}
