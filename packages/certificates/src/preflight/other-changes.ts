// Tells the changes that a rotation's certificates cause from all others. Pure.
import {
  entriesOf,
  isJsonObject,
  objectAt,
  sameJson,
  textAt,
  valueAt,
  type Json,
  type JsonObject,
} from '@belay/core';
import { isHook } from '@belay/helm-recovery';
import { identify, isCarrier } from '../cluster/objects.ts';
import { carries, embeddedBlocks, withoutBlocks } from '../x509/embedded.ts';
import { blocksIn } from '../x509/pem.ts';

/** A certificate, key or bundle that a release is to have. */
export interface Material {
  readonly pem: string;
  /** Of a bundle that is in use: what it held. No other authority may be lost with it. */
  readonly before?: string | undefined;
}

/** Objects by `identify`. */
export type Objects = ReadonlyMap<string, JsonObject>;

export interface Comparison<T> {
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
export function changesOtherwise(
  { actual, unrotated, rotated }: Comparison<Json | undefined>,
  material: readonly Material[],
): boolean {
  if ([rotated, ...unrotated].some((other) => sameJson(actual, other))) return false;
  const changesAt = (key: string | number): boolean =>
    changesOtherwise(
      {
        actual: valueAt(actual, key),
        unrotated: unrotated.map((value) => valueAt(value, key)),
        rotated: valueAt(rotated, key),
      },
      material,
    );
  if (isJsonObject(actual) && isJsonObject(rotated))
    return Object.keys({ ...actual, ...rotated }).some(changesAt);
  if (Array.isArray(actual) && Array.isArray(rotated) && actual.length === rotated.length)
    return actual.some((_, index) => changesAt(index));
  const old = actual ?? '';
  return !(typeof old === 'string' && typeof rotated === 'string' && isDelivery(old, rotated, material));
}

/** Whether two texts differ only by the material, as when it displaces a certificate that the chart made up. */
function isDelivery(old: string, next: string, material: readonly Material[]): boolean {
  const [had, has] = [old, next].map((text) => embeddedBlocks(text).map(({ body }) => body));
  const among = (bodies: string[] = [], others: string[] = [], pems: readonly string[]): boolean => {
    const known = [...others, ...pems.flatMap(blocksIn).map(({ body }) => body)];
    return bodies.every((body) => known.includes(body));
  };
  const delivered = material.filter(({ pem }) => carries(next, pem));
  return (
    withoutBlocks(old) === withoutBlocks(next) &&
    among(
      has,
      had,
      delivered.map(({ pem }) => pem),
    ) &&
    delivered.some(({ before }) => before === undefined || among(had, has, [before]))
  );
}

export function changedOtherwise(
  { actual, unrotated, rotated }: Comparison<Objects>,
  material: readonly Material[],
): string[] {
  return [...new Set([...actual.keys(), ...rotated.keys()])].filter((id) =>
    changesOtherwise(
      {
        actual: actual.get(id),
        unrotated: unrotated.map((objects) => objects.get(id)),
        rotated: rotated.get(id),
      },
      material,
    ),
  );
}

/** Those that an upgrade deletes, but for a Secret or ConfigMap whose name only follows its certificate. */
export function removed(actual: Objects, rotated: Objects, material: readonly Material[]): string[] {
  const added = [...rotated].flatMap(([id, object]) => (actual.has(id) ? [] : [object]));
  const isRenamed = (object: JsonObject): boolean =>
    isCarrier(object) &&
    added.some(
      (next) =>
        next.kind === object.kind &&
        material.some(({ pem }) => carries(next, pem)) &&
        !changesOtherwise(
          { actual: { ...object, metadata: null }, unrotated: [], rotated: { ...next, metadata: null } },
          material,
        ),
    );
  return [...actual].flatMap(([id, object]) =>
    rotated.has(id) || isHook(object) || isRenamed(object) ? [] : id,
  );
}

/** A hook that only runs, or that Helm deletes once it has succeeded. */
export function isTransient(object: JsonObject): boolean {
  const policy = textAt(object, 'metadata', 'annotations', 'helm.sh/hook-delete-policy') ?? '';
  return (
    isHook(object) && (object.kind === 'Job' || object.kind === 'Pod' || policy.includes('hook-succeeded'))
  );
}

export function runsOnUpgrade(hook: JsonObject): boolean {
  return /(pre|post)-upgrade/i.test(textAt(hook, 'metadata', 'annotations', 'helm.sh/hook') ?? '');
}

/** What an upgrade applies. A hook that only runs is known by its turn, since its name may be new each time. */
export function indexOf(
  objects: readonly JsonObject[],
  hooks: readonly JsonObject[],
  namespace: string,
): Objects {
  const runs = hooks.filter(runsOnUpgrade).map((hook, turn) => {
    const name = textAt(hook, 'metadata', 'name');
    if (name === undefined || (hook.kind !== 'Job' && hook.kind !== 'Pod')) return hook;
    return mapFields(hook, (value, key) => (value === name && key !== 'image' ? `hook-${turn + 1}` : value));
  });
  return new Map([...objects, ...runs].map((object) => [identify(object, namespace), object]));
}

/** The annotations that differ between two renderings of the same input, such as a random one that rolls pods. */
export function volatileAnnotations(first: Objects, second: Objects): string[] {
  return [...first].flatMap(([id, object]) =>
    [['metadata'], ['spec', 'template', 'metadata']].flatMap((path) =>
      entriesOf(objectAt(object, ...path, 'annotations') ?? {}).flatMap(([key, value]) =>
        second.has(id) && !sameJson(value, valueAt(second.get(id), ...path, 'annotations', key)) ? key : [],
      ),
    ),
  );
}

/** Without the marks that any upgrade may change: checksums of other objects, the revision's number, and `volatile`. */
export function withoutMarks(objects: Objects, volatile: readonly string[]): Objects {
  const isMark = (key: string, value: Json): boolean =>
    volatile.includes(key) ||
    /checksum/i.test(key) ||
    (/revision/i.test(key) && typeof value === 'string' && /^\d+$/.test(value));
  const unmarked = (value: Json, field: string): Json =>
    (field === 'annotations' || field === 'labels') && isJsonObject(value)
      ? Object.fromEntries(entriesOf(value).map(([key, item]) => [key, isMark(key, item) ? '' : item]))
      : value;
  return new Map([...objects].map(([id, object]) => [id, mapFields(object, unmarked)]));
}

/** A copy with every field, at any depth, as `change` gives it. */
export function mapFields(object: JsonObject, change: (value: Json, key: string) => Json): JsonObject {
  const inner = (value: Json, key: string): Json => {
    if (Array.isArray(value)) return value.map((item) => inner(item, key));
    return change(isJsonObject(value) ? mapFields(value, change) : value, key);
  };
  return Object.fromEntries(entriesOf(object).map(([key, value]) => [key, inner(value, key)]));
}
