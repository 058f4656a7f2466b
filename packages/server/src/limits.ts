export interface Limits {
  readonly bodyBytes: number;
  /** For each caller in 10 seconds. Those whose token is not yet known to be good count by address. */
  readonly requests: number;
  readonly streamsOfOneCaller: number;
  readonly streams: number;
  /** Of a list, as JSON. */
  readonly listBytes: number;
  /** How long a request waits for the API server. */
  readonly milliseconds: number;
}

export const defaultLimits: Limits = {
  bodyBytes: 4 * 2 ** 20,
  requests: 1000,
  streamsOfOneCaller: 100,
  streams: 1000,
  listBytes: 64 * 2 ** 20,
  milliseconds: 30_000,
};
