// Puts the objects that Helm renders in a form in which two renders can be compared. Pure.
import {
  annotationOf,
  entriesOf,
  metadataOf,
  objectAt,
  sameJson,
  valueAt,
  type FieldPath,
  type Json,
  type JsonObject,
} from '@belay/core';
import { isHook, mapLeaves } from '@belay/helm-recovery';
import { isJobOrPod, objectId } from '../cluster/objects.ts';

/** Objects by `objectId`. */
export type ObjectIndex = ReadonlyMap<string, JsonObject>;

/** Whether it is a hook that only runs, or that Helm deletes once it has succeeded. */
export function isTransientHook(object: JsonObject): boolean {
  const policy = annotationOf(object, 'helm.sh/hook-delete-policy') ?? '';
  return isHook(object) && (isJobOrPod(object) || policy.includes('hook-succeeded'));
}

export function runsOnUpgrade(hook: JsonObject): boolean {
  return /(pre|post)-upgrade/i.test(annotationOf(hook, 'helm.sh/hook') ?? '');
}

/** What an upgrade applies. A Job or Pod hook is identified by its position, since its name may be new each time. */
export function indexObjects(
  objects: readonly JsonObject[],
  hooks: readonly JsonObject[],
  namespace: string,
): ObjectIndex {
  const runs = hooks.filter(runsOnUpgrade).map((hook, position) => {
    const { name } = metadataOf(hook);
    if (name === undefined || !isJobOrPod(hook)) return hook;
    return mapLeaves(hook, (leaf, path) =>
      leaf === name && path.at(-1) !== 'image' ? `hook-${position + 1}` : leaf,
    );
  });
  return new Map([...objects, ...runs].map((object) => [objectId(object, namespace), object]));
}

/** The annotations that differ between two renderings of the same input, such as a random one that rolls pods. */
export function volatileAnnotations(first: ObjectIndex, second: ObjectIndex): string[] {
  return [...first].flatMap(([id, object]) =>
    [['metadata'], ['spec', 'template', 'metadata']].flatMap((path) =>
      entriesOf(objectAt(object, ...path, 'annotations') ?? {}).flatMap(([key, value]) =>
        second.has(id) && !sameJson(value, valueAt(second.get(id), ...path, 'annotations', key)) ? key : [],
      ),
    ),
  );
}

/** Blanks the labels and annotations that any upgrade may change: checksums, the revision number, and `volatile`. */
export function withoutVolatileMetadata(objects: ObjectIndex, volatile: readonly string[]): ObjectIndex {
  const isVolatile = (key: string, value: Json): boolean =>
    volatile.includes(key) ||
    /checksum/i.test(key) ||
    (/revision/i.test(key) && typeof value === 'string' && /^\d+$/.test(value));
  const blanked = (leaf: Json, path: FieldPath): Json => {
    const [field, key = ''] = path.filter((step) => typeof step === 'string').slice(-2);
    return (field === 'annotations' || field === 'labels') && isVolatile(key, leaf) ? '' : leaf;
  };
  return new Map([...objects].map(([id, object]) => [id, mapLeaves(object, blanked)]));
}
