// The messages between Belay and its watchdog process.

export type Environment = Readonly<Record<string, string | undefined>>;

export interface StartRequest {
  readonly type: 'start';
  readonly id: number;
  readonly args: readonly string[];
  readonly env: Environment;
  readonly stdin: string | undefined;
  /** Whether this Helm changes a release. */
  readonly writes: boolean;
  /** In the place of Helm. Only the end of its output is kept, and what it has started ends with it. */
  readonly program?: { readonly name: string; readonly cwd: string } | undefined;
}

export type ProcessControl = 'stop' | 'kill' | 'pause' | 'resume';

/** `stop` lets Helm record that it was cancelled; `kill` lets it write nothing more. */
export type WatchdogRequest =
  | StartRequest
  | { readonly type: ProcessControl; readonly id: number }
  | { readonly type: 'alive' };

export interface HelmExit {
  /** Null when a signal ended it. */
  readonly status: number | null;
  readonly killedBy?: NodeJS.Signals | undefined;
  readonly stdout: string;
  readonly stderr: string;
  /** The error code, such as ENOENT, if Helm could not be started. */
  readonly startError?: string | undefined;
}

export type WatchdogEvent =
  | { readonly type: 'started'; readonly id: number; readonly pid: number }
  | ({ readonly type: 'ended'; readonly id: number } & HelmExit);
