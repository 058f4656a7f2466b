import { createHash } from 'node:crypto';
import { rmSync } from 'node:fs';
import { mkdir, readFile, rm } from 'node:fs/promises';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { getHeapStatistics } from 'node:v8';
import { Worker } from 'node:worker_threads';
import { listAt, messageOf, numberAt, systemCodeOf, textAt, tryParseJson } from '@belay/core';
import { blameFor, type CrashRecord, type CrashRecorder, type Log } from '@belay/reconciler';
import { Activity } from './activity.ts';
import { recordVersion, writeRecord } from './record-file.ts';

const noCrash: CrashRecord = { suspects: [], active: [], heavy: [] };

/** `identity` tells apart the controllers of one user that run different workflows. */
export function recordPathOf(
  identity: readonly unknown[],
  fallback = join(homedir(), '.local/state'),
): string {
  const digest = createHash('sha256').update(JSON.stringify(identity)).digest('hex').slice(0, 16);
  return join(process.env.XDG_STATE_HOME || fallback, 'belay', `crash-${digest}.json`);
}

/** Takes over what a crashed process left at `path`, and sees to it that a crash of this one leaves the same. */
export async function startCrashRecorder(path: string, log: Log): Promise<CrashRecorder> {
  const onError = (error: unknown): void =>
    log.warn(
      { cause: messageOf(error) },
      'a workflow that crashes the controller cannot be found until XDG_STATE_HOME names a writable folder',
    );
  const record = await takeRecord(path).catch(onError);
  const blame = blameFor(record ?? noCrash);
  if (record === undefined) return { blame, setActivity() {} };
  if (record.active.length > 0)
    log.warn({ active: record.active, culprit: blame.culprit }, 'the last process crashed');

  const suspects = [...blame.suspects];
  const activity = new Activity();
  const watchdog = new Worker(new URL('crash-watchdog.js', import.meta.url), {
    argv: [path, 0.9 * memoryLimit(), ...suspects],
    workerData: activity.memory,
    resourceLimits: { maxYoungGenerationSizeMb: 1 },
  });
  watchdog.on('error', onError).unref();
  setInterval(() => activity.beat(), 1000).unref();

  let isCrashing = false;
  process.on('uncaughtExceptionMonitor', () => (isCrashing = true));
  process.on('exit', () => {
    if (isCrashing) writeRecord(path, { suspects, ...activity.uids });
    else rmSync(path, { force: true });
  });
  return {
    blame,
    setActivity: (uid, how) => (how === 'none' ? activity.delete(uid) : activity.set(uid, how === 'heavy')),
  };
}

async function takeRecord(path: string): Promise<CrashRecord> {
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  const text = await readFile(path, 'utf8').catch((error: unknown) => {
    if (systemCodeOf(error) === 'ENOENT') return '';
    throw error;
  });
  await rm(path, { force: true });
  const record = tryParseJson(text);
  const uidsAt = (field: string): string[] => listAt(record, field).flatMap((uid) => textAt(uid) ?? []);
  const isKnown = numberAt(record, 'version') === recordVersion;
  return isKnown
    ? { suspects: uidsAt('suspects'), active: uidsAt('active'), heavy: uidsAt('heavy') }
    : noCrash;
}

/** V8 ends the process at the heap's limit, and the kernel at the container's. */
function memoryLimit(): number {
  return Math.min(getHeapStatistics().heap_size_limit, process.constrainedMemory() || Infinity);
}
