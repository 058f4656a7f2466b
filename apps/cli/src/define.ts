import type { Command } from 'commander';
import type { ExitStatus } from './exit-status.ts';
import { withCommonOptions, type CommonOptions, type Format } from './options.ts';
import type { Terminal } from './terminal.ts';

type Action<Options> = (operands: string[], options: Options, terminal: Terminal) => Promise<ExitStatus>;

/** Gives a command the common options, its examples, and an action that is loaded when it runs. */
export function define<Options extends CommonOptions>(
  command: Command,
  examples: readonly string[],
  load: () => Promise<Action<Options>>,
  formats: readonly Format[] = [],
): void {
  withCommonOptions(command, formats)
    .addHelpText('after', `\nExamples:\n${examples.map((example) => `  ${example}`).join('\n')}`)
    .action(async () => {
      const options = {
        ...command.parent?.parent?.opts(),
        ...command.parent?.opts(),
        ...command.opts<Options>(),
      };
      const [{ reportingErrors }, action] = await Promise.all([import('./report-error.ts'), load()]);
      process.exitCode = await reportingErrors(options, (terminal) =>
        action(command.args, options, terminal),
      );
    });
}
