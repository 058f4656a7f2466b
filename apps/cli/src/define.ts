import type { Command } from 'commander';
import type { ExitStatus } from './exit-status.ts';
import { takesSeveralContexts, withCommonOptions, type CommonOptions, type Format } from './options.ts';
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
      const contexts = contextsOf(command);
      const options = {
        ...command.parent?.parent?.opts(),
        ...command.parent?.opts(),
        ...command.opts<Options>(),
        context: contexts.length > 1 ? undefined : contexts[0],
        contexts: contexts.length > 1 ? contexts : undefined,
      };
      const [{ reportingErrors }, action] = await Promise.all([import('./report-error.ts'), load()]);
      process.exitCode = await reportingErrors(options, async (terminal) => {
        if (options.contexts && !takesSeveralContexts(command))
          throw (await import('./several-contexts.ts')).tooManyContexts(options.contexts);
        return action(command.args, options, terminal);
      });
    });
}

/** The different contexts that are given, before the command's name or after it. */
function contextsOf(command: Command | null): string[] {
  if (command === null) return [];
  const { context = [] } = command.opts<{ context?: readonly string[] }>();
  return [...new Set([...contextsOf(command.parent), ...context])];
}
