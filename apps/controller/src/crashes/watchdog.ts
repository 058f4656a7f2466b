// A thread that keeps the crash record on disk for as long as the controller is short of memory or does not answer.
// At other times there is no record, so a controller that is killed from outside blames no workflow.
import { rmSync } from 'node:fs';
import { workerData } from 'node:worker_threads';
import { Activity } from './activity.ts';
import { writeRecord } from './record-file.ts';

const pollInterval = 50;
/** Polls are counted, and not time, so that a process that was paused as a whole does not seem stuck. */
const stuckAfterPolls = 10_000 / pollInterval;

/** From `memoryLimit` resident bytes on, a death counts as a crash. */
const [path = '', memoryLimit, ...suspects] = process.argv.slice(2);
const memory: unknown = workerData;
if (!(memory instanceof SharedArrayBuffer)) throw new Error('the watchdog was given no shared memory');
const activity = new Activity(memory);
let [heartbeat, silentPolls] = [activity.heartbeat, 0];
let written: string | undefined;

setInterval(() => {
  silentPolls = activity.heartbeat === heartbeat ? silentPolls + 1 : 0;
  heartbeat = activity.heartbeat;
  const isInDanger = silentPolls >= stuckAfterPolls || process.memoryUsage.rss() >= Number(memoryLimit);
  const record = isInDanger ? { suspects, ...activity.uids } : undefined;
  if (JSON.stringify(record) === written) return;
  if (record) writeRecord(path, record);
  else rmSync(path, { force: true });
  written = JSON.stringify(record);
}, pollInterval);
