import { BelayError, isJsonObject, listAt, textAt, type Json, type JsonObject } from '@belay/core';
import { describeTarget, type Target } from '@belay/kube';
import type { Operation } from './merge/json-patch.ts';
import { withMetadata } from './metadata.ts';
import type { StepSession } from './session.ts';

// The garbage collector deletes an object whose owner it cannot find, so a reference to the workflow is only
// ever written where it will be found.

export type Ownership = Pick<StepSession, 'owner' | 'namespace' | 'setOwnerReference' | 'onWarning'>;

/** Whether the step asks for the workflow to own this object, by `setOwnerReference` or in its manifest. */
export function wantsOwner({ owner, setOwnerReference }: Ownership, body: JsonObject): boolean {
  return setOwnerReference || referencesOf(body).some((reference) => textAt(reference, 'uid') === owner.uid);
}

/** The body with the references that it should have. Throws when the workflow is in another namespace. */
export function withOwner(ownership: Ownership, target: Target, body: JsonObject): JsonObject {
  if (!wantsOwner(ownership, body)) return body;
  const { name, uid } = ownership.owner;
  const others = referencesOf(body).filter((reference) => textAt(reference, 'uid') !== uid);
  // In a merge patch, an empty list would remove the owners that the object has.
  if (!mayOwn(ownership, target))
    return withMetadata(body, { ownerReferences: others.length > 0 ? others : undefined });
  if (!ownership.setOwnerReference) return body;
  const workflow = { apiVersion: 'argoproj.io/v1alpha1', kind: 'Workflow', name, uid };
  return withMetadata(body, {
    ownerReferences: [...others, { ...workflow, controller: true, blockOwnerDeletion: true }],
  });
}

/** The same for a JSON patch, which can only refer to the workflow by hand. */
export function operationsWithOwner(
  ownership: Ownership,
  target: Target,
  operations: readonly Operation[],
): Operation[] {
  const isForbidden = (reference: Json | undefined): boolean =>
    textAt(reference, 'uid') === ownership.owner.uid && !mayOwn(ownership, target);
  return operations.flatMap((operation): Operation[] => {
    const { op, path, value } = operation;
    if (op !== 'add' && op !== 'replace') return [operation];
    if (/^\/metadata\/ownerReferences\/[^/]+$/.test(path)) return isForbidden(value) ? [] : [operation];
    if (path === '/metadata/ownerReferences' && Array.isArray(value)) {
      const others = value.filter((reference) => !isForbidden(reference));
      return others.length === 0 && value.length > 0 ? [] : [{ ...operation, value: others }];
    }
    if (path === '/metadata' && isJsonObject(value))
      return [{ ...operation, value: withOwner(ownership, target, { metadata: value }).metadata }];
    return [operation];
  });
}

function mayOwn({ owner, namespace, onWarning }: Ownership, target: Target): boolean {
  const object = describeTarget(target);
  if (!owner.stored || !target.resource.namespaced) {
    const why = owner.stored
      ? 'a Workflow cannot own a cluster-scoped object'
      : 'this run has no Workflow object in the cluster';
    onWarning(`${object}: the owner reference is dropped, because ${why}. The object will remain.`);
    return false;
  }
  if (target.namespace === namespace) return true;
  throw new BelayError(
    'InvalidManifest',
    `it cannot be owned by a Workflow in the namespace ${namespace}, and would be deleted at once`,
    { object, remedy: "Put it in the Workflow's namespace, or remove the owner reference." },
  );
}

function referencesOf(body: JsonObject): Json[] {
  return listAt(body, 'metadata', 'ownerReferences');
}
