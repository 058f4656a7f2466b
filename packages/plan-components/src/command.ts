import { execFile } from 'node:child_process';
import { formatDuration, limits, systemCodeOf } from '@belay/core';

export interface CommandOptions {
  readonly cwd: string;
  readonly env?: NodeJS.ProcessEnv | undefined;
  /** In milliseconds. */
  readonly timeout?: number | undefined;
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
          ENOENT: `there is no program '${program}'`,
          EACCES: `'${program}' is not executable`,
          ERR_CHILD_PROCESS_STDIO_MAXBUFFER: `it printed more than ${limits.bytes / 2 ** 20} MiB`,
        };
        const ending = error.killed
          ? `it took more than ${formatDuration(options.timeout ?? 0)}`
          : `it ended with ${error.signal ?? `status ${error.code}`}`;
        const said = lastLinesOf(stderr);
        resolve({ failure: causes[systemCodeOf(error) ?? ''] ?? (said ? `${ending}: ${said}` : ending) });
      },
    );
    child.stdin?.end();
  });
}

/** The end of what a program printed, as one short line. */
export function lastLinesOf(text: string): string {
  const lines = text.split('\n').map((line) => line.trim());
  return lines.filter(Boolean).slice(-3).join(' ').slice(-500);
}
