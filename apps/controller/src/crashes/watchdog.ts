// A thread that keeps the crash record on disk for as long as the controller is short of memory or does not answer.
// At other times there is no record, so a controller that is killed from outside blames no workflow.
import { rmSync } from 'node:fs';
import { parentPort, receiveMessageOnPort } from 'node:worker_threads';
import { writeRecord } from './record-file.ts';

const pollInterval = 50;
/** Polls are counted, and not time, so that a process that was paused as a whole does not seem stuck. */
const stuckAfterPolls = 10_000 / pollInterval;

/** From `memoryLimit` resident bytes on, a death counts as a crash. */
const [path = '', memoryLimit, ...suspects] = process.argv.slice(2);
const active = new Set<string>();
let silentPolls = 0;
let written: string | undefined;

/**
 * `+UID` for a workflow that has become active, `-UID` for one that has stopped, or only a sign of life. Polling spares
 * the controller from waking this thread for each.
 */
function nextMessage(): string | undefined {
  const received = parentPort && receiveMessageOnPort(parentPort);
  return received ? String(received.message) : undefined;
}

setInterval(() => {
  silentPolls++;
  for (let message = nextMessage(); message !== undefined; message = nextMessage()) {
    silentPolls = 0;
    if (message.startsWith('+')) active.add(message.slice(1));
    if (message.startsWith('-')) active.delete(message.slice(1));
  }
  const isInDanger = silentPolls >= stuckAfterPolls || process.memoryUsage.rss() >= Number(memoryLimit);
  const due = isInDanger ? [...active].join() : undefined;
  if (due === written) return;
  if (isInDanger) writeRecord(path, { suspects, active: [...active] });
  else rmSync(path, { force: true });
  written = due;
}, pollInterval);
