import { writeFileSync } from 'node:fs';
import { BelayError, messageOf } from '@belay/core';
import { isFinal, lastWords, readAssignment, readStaging, type News } from '@belay/pods';
import manifest from '../package.json' with { type: 'json' };
import { execute } from './execute.ts';
import { log } from './log.ts';

/** Argo's executor exits so whatever went wrong. */
const failed = 64;
/** The controller replaces a pod that ends so, and its wait goes on. */
const terminated = 143;

const [argument] = process.argv.slice(2);
if (argument !== undefined && argument !== 'stage') {
  const usage =
    'Usage: belay-executor [stage | --version]\n\nRuns one step of a workflow, or stages its input artifacts, in a pod that belay-controller makes.';
  process.stdout.write(`${argument === '--version' ? manifest.version : usage}\n`);
  process.exit(['--version', '--help', '-h'].includes(argument) ? 0 : 2);
}

const stop = new AbortController();
for (const signal of ['SIGTERM', 'SIGINT']) {
  process.on(signal, () => stop.abort(new BelayError('Interrupted', `interrupted by ${signal}`)));
}

async function stageArtifacts(): Promise<News> {
  const { stage } = await import('./stage.ts');
  await stage(readStaging(process.env), stop.signal).catch((error: unknown) => {
    throw error instanceof BelayError
      ? error
      : new BelayError('RequestFailed', `cannot put an artifact in its place: ${messageOf(error)}`);
  });
  return { phase: 'Succeeded' };
}

const news = await Promise.resolve()
  .then(() => (argument === 'stage' ? stageArtifacts() : execute(readAssignment(process.env), stop.signal)))
  .catch((error: unknown): News => ({
    phase: stop.signal.aborted ? 'Pending' : 'Error',
    message: BelayError.from(error).message,
  }));

log(isFinal(news) ? [news.phase, news.message].filter(Boolean).join(': ') : 'interrupted');
try {
  // The kubelet has made this file. Outside a pod there is none to write.
  writeFileSync('/dev/termination-log', argument === 'stage' ? (news.message ?? '') : lastWords(news), {
    flag: 'r+',
  });
} catch (error) {
  log(`no termination message was left: ${messageOf(error)}`);
}
if (!isFinal(news)) process.exit(terminated);
process.exit(news.phase === 'Succeeded' ? 0 : failed);
