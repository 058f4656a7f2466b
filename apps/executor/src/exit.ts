/** How a container of the executor ends. `message` is its termination message. */
export interface Exit {
  readonly code: number;
  readonly message: string;
}

/** The signal aborts at SIGTERM. */
export type Command = (env: NodeJS.ProcessEnv, signal: AbortSignal) => Promise<Exit>;

/** Argo's executor exits with this, whatever went wrong. */
export const failedExitCode = 64;
