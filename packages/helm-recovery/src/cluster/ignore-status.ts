import { hasStatus } from '@belay/kube';

/** For `.catch`: a request that the server refuses with one of these HTTP statuses resolves to undefined. */
export function ignoreStatus(...statuses: number[]): (error: unknown) => undefined {
  return (error) => {
    if (!hasStatus(error, ...statuses)) throw error;
  };
}
