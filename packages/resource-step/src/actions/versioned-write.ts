import { BelayError, metadataOf, type JsonObject } from '@belay/core';
import { hasStatus } from '@belay/kube';
import type { StepSession } from '../session.ts';

/** A write whose manifest names a `resourceVersion` conflicts with itself if it is sent again after a lost reply. */
export async function versionedWrite(
  session: StepSession,
  body: JsonObject,
  write: (session: StepSession) => Promise<JsonObject>,
): Promise<JsonObject> {
  if (!metadataOf(body).resourceVersion) return write(session);
  let wasUnanswered = false;
  const onRetry = (error: BelayError): void => void (wasUnanswered ||= !hasStatus(error, 429));
  return write({ ...session, onRetry }).catch((error: unknown) => {
    if (!wasUnanswered || !hasStatus(error, 409)) throw error;
    const reason =
      'the reply to a write was lost, and the object no longer has the resourceVersion of the manifest';
    const remedy = 'Look at the object to see whether this step or another writer changed it.';
    throw new BelayError('OutcomeUnknown', reason, { object: error.object, remedy });
  });
}
