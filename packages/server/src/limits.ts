/** What docs/api.md promises. */
export const limits = {
  bodyBytes: 4 * 2 ** 20,
  /** For each caller in 10 seconds. Those whose token is not yet known to be good count by address. */
  requests: 1000,
  /** Whose connections are kept. */
  callers: 500,
  streamsOfOneCaller: 100,
  streams: 1000,
  /** Of a list, as JSON. */
  listBytes: 64 * 2 ** 20,
  /** How long a request waits for the API server. */
  milliseconds: 30_000,
} as const;
