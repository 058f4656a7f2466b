export interface Backoff {
  /** Milliseconds before the first retry. */
  readonly initial: number;
  readonly max: number;
}

/** Milliseconds to wait when `retries` have been made already. Each retry doubles the wait. */
export function backoff(retries: number, { initial, max }: Backoff): number {
  return Math.min(initial * 2 ** retries, max);
}
