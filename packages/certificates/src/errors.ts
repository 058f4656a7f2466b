import { BelayError } from '@belay/core';

/** The rotation would not be safe, and nothing has been changed. */
export function refusal(object: string | undefined, reason: string, remedy: string): BelayError {
  return new BelayError('RotationRefused', reason, { object, remedy });
}

/** The rotation is under way, and the same command continues it once the cause is fixed. */
export function stalled(reason: string, remedy: string): BelayError {
  return new BelayError('RotationStalled', reason, { remedy: `${remedy} Then run the same command again.` });
}

export function invalidCertificate(object: string, reason: string, remedy: string): BelayError {
  return new BelayError('InvalidCertificate', reason, { object, remedy });
}

/** For a message: the first three names, and a count of the rest. */
export function summarize(names: readonly string[]): string {
  const distinct = [...new Set(names)];
  return distinct.slice(0, 3).join(', ') + (distinct.length > 3 ? ` and ${distinct.length - 3} more` : '');
}
