import { writeFileSync } from 'node:fs';
import { BelayError, messageOf } from '@belay/core';
import { lastWords, readAssignment } from '@belay/runner/pods';
import manifest from '../package.json' with { type: 'json' };
import { execute } from './execute.ts';
import { log } from './log.ts';

/** Argo's executor exits so whatever went wrong. */
const failed = 64;
/** The controller replaces a pod that ends so, and its wait goes on. */
const terminated = 143;

const [argument] = process.argv.slice(2);
if (argument !== undefined) {
  const usage =
    'Usage: belay-executor [--version]\n\nRuns one step of a workflow, in a pod that belay-controller makes.';
  process.stdout.write(`${argument === '--version' ? manifest.version : usage}\n`);
  process.exit(['--version', '--help', '-h'].includes(argument) ? 0 : 2);
}

const stop = new AbortController();
for (const signal of ['SIGTERM', 'SIGINT']) {
  process.on(signal, () => stop.abort(new BelayError('Interrupted', `interrupted by ${signal}`)));
}

const result = await Promise.resolve()
  .then(() => execute(readAssignment(process.env), stop.signal))
  .catch((error: unknown) => ({ phase: 'Error', message: BelayError.from(error).message }) as const);

if (stop.signal.aborted && result.phase !== 'Succeeded') {
  log('interrupted');
  process.exit(terminated);
}
log([result.phase, result.message].filter(Boolean).join(': '));
try {
  // The kubelet has made this file. Outside a pod there is none to write.
  writeFileSync('/dev/termination-log', lastWords(result), { flag: 'r+' });
} catch (error) {
  log(`no termination message was left: ${messageOf(error)}`);
}
process.exit(result.phase === 'Succeeded' ? 0 : failed);
