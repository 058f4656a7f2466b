import { readFile } from 'node:fs/promises';
import { sleep } from '@belay/core';
import type { Exit, Running } from '../../harness/command.ts';
import { descendantsOf, kill } from '../../harness/process-tree.ts';
import type { Interruption } from './scenario.ts';
import type { WriteRecorder } from './write-recorder.ts';

/** Only catches a Helm that outlives its Belay for good. */
const helmExitTimeout = 60_000;

/**
 * Kills the victim when Belay's Helm has made its share of `writes`, and at the latest before the write that marks
 * the revision deployed. Resolves to Belay's exit, and to whether Helm wrote enough for that to happen.
 */
export async function interrupt(
  belay: Running,
  recorder: WriteRecorder,
  { victim, moment, writes }: Interruption & { readonly writes: number },
): Promise<{ exit: Exit; wasHit: boolean }> {
  let allowed = Math.floor(moment * writes);
  const reached = new Promise<true>((resolve) => {
    recorder.withholds = ({ byHelm, path, body }) => {
      if (!byHelm) return false;
      if (path.includes('/secrets/sh.helm.release.') && body.includes('deployed')) allowed = 0;
      if (allowed-- > 0) return false;
      resolve(true);
      return true;
    };
  });
  const wasHit = await Promise.race([reached, belay.ended.then(() => false)]);
  try {
    const helms = descendantsOf(belay.child.pid).filter(({ argv }) => argv[0] === 'helm');
    if (victim === 'belay') {
      belay.child.kill('SIGKILL');
      for (const { pid } of helms) await untilGone(pid);
    } else for (const { pid } of helms) kill(pid);
  } finally {
    recorder.withholds = () => false;
  }
  return { exit: await belay.ended, wasHit };
}

async function untilGone(pid: number): Promise<void> {
  const deadline = Date.now() + helmExitTimeout;
  // A process that has ended has no command line, even before it is reaped.
  while (await readFile(`/proc/${pid}/cmdline`, 'utf8').catch(() => '')) {
    if (Date.now() > deadline && kill(pid)) throw new Error('Helm outlived the Belay that started it');
    await sleep(20);
  }
}
