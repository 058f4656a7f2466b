import { closeSync, constants, fstatSync, openSync, readSync } from 'node:fs';
import { sleep } from '@belay/core';
import { progressIn, progressPrefix } from '@belay/pods';
import { print } from '../log.ts';

const interval = 3000;

/** The last `N/M` in the file, which the step may overwrite or append to. */
export function readProgress(path: string): string | undefined {
  let file: number | undefined;
  try {
    file = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW);
    const end = Buffer.alloc(64);
    const length = readSync(file, end, { position: Math.max(fstatSync(file).size - end.length, 0) });
    return progressIn(end.toString('latin1', 0, length).trim().split('\n').at(-1) ?? '');
  } catch {
    return undefined;
  } finally {
    if (file !== undefined) closeSync(file);
  }
}

/** Prints each change until the signal aborts. It slows down as it goes, so that the log is never rotated. */
export async function printProgress(path: string, signal: AbortSignal): Promise<never> {
  for (let [last, printed] = ['', 0]; ; await sleep(interval * (1 + printed / 1000), signal)) {
    const progress = readProgress(path) ?? last;
    if (progress === last) continue;
    [last, printed] = [progress, printed + 1];
    await print(`${progressPrefix}${progress}\n`);
  }
}
