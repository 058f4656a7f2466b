// The API server gives these refusals no code of their own, so this file alone tells them apart by its wording.
import { asPod, BelayError, type JsonObject } from '@belay/core';
import { hasStatus, missingAccount, type ApiError } from '@belay/kube';

const remedies = [
  [/volumeMounts\S*name: Not found/, 'Add the volume to the template or to spec.volumes.'],
  [/annotations: Too long/, 'A script may be up to 250 KiB: put more in the image or in a ConfigMap.'],
] as const;

/** Whether a write that names a pod's UID failed because that pod is gone, or another one has its name. */
export function isPodGone(error: unknown): boolean {
  return hasStatus(error, 404, 409) || (hasStatus(error, 422) && error.reason.includes('metadata.uid'));
}

/** A refusal to create a pod, with a remedy that a workflow's author can act on. */
export function explainRefusal(error: ApiError, manifest: JsonObject, namespace = ''): BelayError {
  const { code, reason, object } = error;
  if (/service ?account.* not found/.test(reason))
    return missingAccount({ namespace, name: asPod(manifest).spec?.serviceAccountName || 'default' });
  const known = remedies.find(([wording]) => wording.test(reason))?.[1];
  const remedy =
    known ?? error.remedy ?? 'Change the template, or the policy or right that the message names.';
  return new BelayError(code, reason, { object, remedy, cause: error });
}
