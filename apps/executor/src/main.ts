import { BelayError } from '@belay/core';
import manifest from '../package.json' with { type: 'json' };
import { runCommand } from './command.ts';

const [argument] = process.argv.slice(2);
if (argument !== undefined && argument !== 'stage') {
  const usage =
    'Usage: belay-executor [stage | --version]\n\nRuns one step of a workflow, or stages its input artifacts, in a pod that belay-controller makes.';
  process.stdout.write(`${argument === '--version' ? manifest.version : usage}\n`);
  process.exit(['--version', '--help', '-h'].includes(argument) ? 0 : 2);
}

const stop = new AbortController();
for (const signal of ['SIGTERM', 'SIGINT'])
  process.on(signal, () => stop.abort(new BelayError('Interrupted', `interrupted by ${signal}`)));

process.exit(await runCommand(argument ?? 'execute', process.env, stop.signal, '/dev/termination-log'));
