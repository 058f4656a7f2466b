import { BelayError, type ErrorCode } from '@belay/core';
import { hasStatus } from '@belay/kube';

/** For `.catch`: a request that the server refuses with one of these HTTP statuses resolves to undefined. */
export function ignoreStatus(...statuses: number[]): (error: unknown) => undefined {
  return (error) => {
    if (!hasStatus(error, ...statuses)) throw error;
  };
}

/** The same for a BelayError with this code. */
export function ignoreCode(code: ErrorCode): (error: unknown) => undefined {
  return (error) => {
    if (!(error instanceof BelayError) || error.code !== code) throw error;
  };
}
