import { BelayError } from '@belay/core';
import manifest from '../package.json' with { type: 'json' };
import { isCommand, runCommand } from './command.ts';

const [argument = 'execute'] = process.argv.slice(2);
if (!isCommand(argument)) {
  const usage = `Usage: belay-executor [execute | stage | wait | delete | --version]

Runs in the pods that Belay makes, and takes its task from their variables.

  execute  Runs a resource, Helm, HTTP or data step. This is the default.
  stage    Writes a step's input artifacts.
  wait     Collects a step's outputs and logs.
  delete   Deletes the artifacts that a workflow has stored.`;
  process.stdout.write(`${argument === '--version' ? manifest.version : usage}\n`);
  process.exit(['--version', '--help', '-h'].includes(argument) ? 0 : 2);
}

const stop = new AbortController();
for (const signal of ['SIGTERM', 'SIGINT'])
  process.on(signal, () => stop.abort(new BelayError('Interrupted', `interrupted by ${signal}`)));

process.exit(await runCommand(argument, process.env, stop.signal, '/dev/termination-log'));
