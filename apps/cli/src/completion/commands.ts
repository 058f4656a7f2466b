import { Argument, type Command } from 'commander';
import { exitStatus } from '../exit-status.ts';

export function defineCompletionCommands(program: Command): void {
  program
    .command('completion')
    .description('print the script that completes belay in a shell')
    .addArgument(new Argument('<shell>').choices(['bash', 'zsh', 'fish']))
    .addHelpText('after', '\nExamples:\n  eval "$(belay completion bash)"\n  belay completion fish | source')
    .action(async (shell: 'bash' | 'zsh' | 'fish') => {
      process.stdout.write((await import('./scripts.ts')).scripts[shell]);
      process.exitCode = exitStatus.done;
    });
}

/** The scripts call `belay __complete WORD...`. The words are unfinished, so they must not be parsed as a command line. */
export const completeCommand = '__complete';
