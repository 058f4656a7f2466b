import { Worker } from 'node:worker_threads';
import { BelayError, formatDuration, messageOf, Semaphore, systemCodeOf } from '@belay/core';
import { limits } from './limits.ts';
import type { Reply, Request, Task, Tasks } from './worker-protocol.ts';

/** A task was stopped for its cost. The message never quotes the object. */
export class Overrun extends Error {}

/** Only catches a worker that will never start. */
const startUpMilliseconds = 120_000;

const mostWorkers = 4;
const workers = new Semaphore(mostWorkers);
const idle = new Set<Worker>();

/** CEL and jq that share a lane take turns, and so hold one worker at most: slow ones hold up no other lane. */
export class Lane {
  queue: Promise<void> = Promise.resolve();
}

const commonLane = new Lane();

/** Runs a task in a worker thread, after those asked before it in its lane. Rejects with Overrun past a limit. */
export function ask<T extends Task>(
  request: Request<T> & { task: T },
  lane = commonLane,
): Promise<Tasks[T]['output']> {
  const answer = lane.queue.then(async () => {
    const release = await workers.acquire();
    const [worker = start()] = idle;
    idle.delete(worker);
    try {
      const output = await exchange<T>(worker, request);
      idle.add(worker);
      return output;
    } finally {
      release();
    }
  });
  // A lane lasts as long as its workflow, and must not keep the last answer for that long.
  lane.queue = answer.then(ignore, ignore);
  return answer;
}

function ignore(): void {}

function start(): Worker {
  const worker = new Worker(new URL('../dist/conditions-worker.js', import.meta.url), {
    env: {},
    execArgv: [],
    // Nobody reads these: jq's runtime prints as it crashes, and that is not for our user's terminal.
    stdout: true,
    stderr: true,
    resourceLimits: { maxOldGenerationSizeMb: limits.heapMebibytes },
  });
  worker.on('error', () => retire(worker)).on('exit', () => retire(worker));
  return worker;
}

function retire(worker: Worker): void {
  idle.delete(worker);
  void worker.terminate();
}

function exchange<T extends Task>(worker: Worker, request: Request<T>): Promise<Tasks[T]['output']> {
  return new Promise((resolve, reject) => {
    let started = false;
    let cancelTimeout = (): void => {};
    const finish = (): void => {
      cancelTimeout();
      worker.off('message', onReply).off('error', onCrash).unref();
    };
    const fail = (error: Error): void => {
      finish();
      retire(worker);
      reject(error);
    };
    const onCrash = (cause: unknown): void => fail(started ? overrunFrom(cause) : startFailure(cause));
    const onReply = (reply: Reply<T>): void => {
      if (reply.kind === 'done') {
        finish();
        resolve(reply.output);
        return;
      }
      started = true;
      cancelTimeout();
      cancelTimeout = afterSilence(limits.milliseconds, () =>
        fail(new Overrun(`it ran longer than the limit of ${formatDuration(limits.milliseconds)}`)),
      );
    };

    cancelTimeout = afterSilence(startUpMilliseconds, () => onCrash('it did not answer'));
    worker.on('message', onReply).on('error', onCrash).ref();
    try {
      worker.postMessage(request);
    } catch (cause) {
      fail(overrunFrom(cause));
    }
  });
}

/** A timer that lets waiting messages go first, so that a busy main thread does not condemn a finished task. */
function afterSilence(milliseconds: number, ring: () => void): () => void {
  let immediate: NodeJS.Immediate | undefined;
  const timer = setTimeout(() => (immediate = setImmediate(ring)), milliseconds);
  return () => {
    clearTimeout(timer);
    clearImmediate(immediate);
  };
}

/** jq aborts in the same way for a full heap and a full stack. */
function overrunFrom(cause: unknown): Overrun {
  const limit = `the limit of ${limits.heapMebibytes} MiB of memory`;
  return new Overrun(
    systemCodeOf(cause) === 'ERR_WORKER_OUT_OF_MEMORY'
      ? `it needs more than ${limit}`
      : `it nests too deeply or needs more than ${limit}`,
  );
}

function startFailure(cause: unknown): BelayError {
  return new BelayError('Internal', `the worker for CEL and jq did not start: ${messageOf(cause)}`, {
    remedy: 'Build or install Belay again.',
    cause,
  });
}
