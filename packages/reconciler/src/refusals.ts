// Why the API server would not store a Workflow. It gives these causes no codes, so they go by its wording.
import { BelayError } from '@belay/core';
import { hasStatus } from '@belay/kube';

export function isRefusedAsTooLarge(error: unknown): boolean {
  const wording = /RequestEntityTooLarge|request is too large|larger than max/;
  return error instanceof BelayError && wording.test(error.reason);
}

/** Whether the object breaks its schema. An admission webhook or policy may answer with the same statuses. */
export function isRefusedAsInvalid(error: unknown): boolean {
  return hasStatus(error, 400, 422) && !/denied (the )?request/.test(error.reason);
}

/** Whether the same request may succeed later, as when a right, a credential or a webhook has been fixed. */
export function mayPass(error: unknown): boolean {
  const isDefect = BelayError.from(error).code === 'Internal';
  return (
    !isDefect && !hasStatus(error, 404, 409) && !isRefusedAsTooLarge(error) && !isRefusedAsInvalid(error)
  );
}
