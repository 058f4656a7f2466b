import { CommanderError } from 'commander';
import { exitStatus } from './exit-status.ts';
import { createProgram } from './program.ts';

// A closed pipe or terminal must not end a change to a cluster halfway.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});

try {
  await createProgram().parseAsync();
} catch (error) {
  if (!(error instanceof CommanderError)) throw error;
  process.exitCode = error.exitCode === 0 ? exitStatus.done : exitStatus.badInput;
}
