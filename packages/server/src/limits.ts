/** The limits that docs/api.md promises. */
export const limits = {
  bodyBytes: 4 * 2 ** 20,
  /** For each caller. Requests whose token Kubernetes has not yet accepted are counted by address. */
  requestsPer10Seconds: 1000,
  /** Callers whose connections to Kubernetes are kept. */
  callers: 500,
  /** Past this, a sign-in ends the person's oldest session. */
  sessionsPerPerson: 20,
  /** What a session holds about its person, which is mostly their groups. */
  personBytes: 256 * 1024,
  streamsPerCaller: 100,
  streams: 1000,
  /** The size of a list as JSON. */
  listBytes: 64 * 2 ** 20,
  /** How long a request waits for the API server. */
  timeoutMilliseconds: 30_000,
  /** How long a list waits for each thousand archived workflows. The live ones can then still be read in time. */
  archiveMilliseconds: 15_000,
} as const;
