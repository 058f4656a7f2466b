import { execFile } from 'node:child_process';
import { formatDuration, limits, systemCodeOf } from '@belay/core';

export interface CommandOptions {
  readonly cwd: string;
  readonly env?: NodeJS.ProcessEnv | undefined;
  /** In milliseconds. */
  readonly timeout?: number | undefined;
  /** Kills the program. */
  readonly signal?: AbortSignal | undefined;
}

/** `failure` ends with the last lines of standard error. It never quotes standard output, which may be secret. */
export type CommandResult = { readonly output: string } | { readonly failure: string };

/** Runs a program without a shell, and with no input. */
export function runCommand(
  [program = '', ...args]: readonly string[],
  options: CommandOptions,
): Promise<CommandResult> {
  return new Promise((resolve) => {
    const child = execFile(
      program,
      args,
      { ...options, maxBuffer: limits.bytes, killSignal: 'SIGKILL' },
      (error, output, stderr) => {
        if (error === null) return resolve({ output });
        const causes: Record<string, string> = {
          ABORT_ERR: 'it was interrupted',
          ENOENT: `there is no program '${program}'`,
          EACCES: `'${program}' is not executable`,
          ERR_CHILD_PROCESS_STDIO_MAXBUFFER: `it printed more than ${limits.bytes / 2 ** 20} MiB`,
        };
        const ending = error.killed
          ? `it took more than ${formatDuration(options.timeout ?? 0)}`
          : `it ended with ${error.signal ?? `status ${error.code}`}`;
        const lastLines = stderr
          .split(/\r?\n/)
          .map((line) => line.trim())
          .filter(Boolean)
          .slice(-3)
          .join(' ');
        resolve({
          failure:
            causes[systemCodeOf(error) ?? ''] ?? (lastLines ? `${ending}: ${lastLines.slice(-500)}` : ending),
        });
      },
    );
    child.stdin?.end();
  });
}
