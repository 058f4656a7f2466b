import { BelayError, errorCodes } from '@belay/core';
import { exitStatus, type ExitStatus } from './exit-status.ts';
import type { CommonOptions } from './options.ts';
import { Terminal } from './terminal.ts';
import { InvalidFiles } from './workflows/diagnostic.ts';

const statusByErrorCategory = {
  input: exitStatus.badInput,
  other: exitStatus.busy,
  work: exitStatus.failed,
} as const;

/** Runs a command, and turns whatever it throws into one message and an exit status. */
export async function reportingErrors(
  { output, color }: CommonOptions,
  command: (terminal: Terminal) => Promise<ExitStatus>,
): Promise<ExitStatus> {
  const terminal = new Terminal(
    process.stdout,
    process.stderr,
    color === false ? { ...process.env, NO_COLOR: '1' } : process.env,
  );
  try {
    return await command(terminal);
  } catch (thrown) {
    const error = BelayError.from(thrown);
    const { code, object, remedy } = error;
    const problems = error instanceof InvalidFiles ? error.diagnostics : undefined;
    terminal.error(error.message);
    if (code === 'Internal' && error.cause instanceof Error) terminal.note(error.cause.stack ?? '');
    if (output === 'json') {
      terminal.json({
        error: { code, message: terminal.secrets.conceal(error.message), object, remedy, problems },
        ...(terminal.warnings.length > 0 && { warnings: terminal.warnings }),
      });
    }
    return statusByErrorCategory[errorCodes[code]];
  }
}
