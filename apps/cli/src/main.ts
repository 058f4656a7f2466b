import { CommanderError } from 'commander';
import { completeCommand } from './completion/commands.ts';
import { exitStatus } from './exit-status.ts';
import { createProgram } from './program.ts';

// A closed pipe or terminal must not end a change to a cluster halfway.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});
// But a result that a full disk has lost is no success.
process.stdout.once('error', (error: NodeJS.ErrnoException) => {
  if (error.code === 'EPIPE' || process.stdout.isTTY) return;
  process.stderr.write(`error: cannot write the output (${error.code})\n`);
  process.once('exit', () => (process.exitCode ||= exitStatus.failed));
});

async function main(args: readonly string[]): Promise<void> {
  if (args[0] === completeCommand) {
    await (await import('./completion/complete.ts')).complete(await createProgram(args), args.slice(1));
    process.exitCode = exitStatus.done;
    return;
  }
  try {
    // Only the table of Helm's flags shows that the -n in `--post-renderer-args -n` is a value.
    const takesHelmFlags = ['upgrade', 'rollback', 'diff'].some((command) => args.includes(command));
    const line = takesHelmFlags ? (await import('./commands/upgrade.ts')).attachValues(args) : args;
    await (await createProgram(line)).parseAsync(line, { from: 'user' });
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;
    process.exitCode = error.exitCode === 0 ? exitStatus.done : exitStatus.badInput;
  }
}

// Node exits with 0 when nothing is left to wait for, even if the command has not come to its end.
process.exitCode = exitStatus.failed;
void main(process.argv.slice(2));
