import { Worker } from 'node:worker_threads';
import { BelayError, formatDuration, messageOf, Semaphore, systemCodeOf } from '@belay/core';
import { LimitError, limits } from './limits.ts';
import type { Reply, Request, Task, Tasks } from './worker-protocol.ts';

/** Only catches a worker that will never start. */
const startUpMilliseconds = 120_000;

const maxWorkers = 4;
const workers = new Semaphore(maxWorkers);
const idle = new Set<Worker>();

/** A queue of CEL and jq tasks. It uses one worker at most, so its slow tasks do not block other lanes. */
export class Lane {
  queue: Promise<void> = Promise.resolve();
}

const defaultLane = new Lane();

/** Runs a task in a worker thread, after those asked before it in its lane. Rejects with LimitError past a limit. */
export function runInWorker<T extends Task>(
  request: Request<T> & { task: T },
  lane = defaultLane,
): Promise<Tasks[T]['output']> {
  const call = async (): Promise<Tasks[T]['output']> => {
    const [worker = start()] = idle;
    idle.delete(worker);
    const output = await callWorker<T>(worker, request);
    idle.add(worker);
    return output;
  };
  const answer = lane.queue.then(() => workers.run(call));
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
  worker.on('error', () => discard(worker)).on('exit', () => discard(worker));
  return worker;
}

function discard(worker: Worker): void {
  idle.delete(worker);
  void worker.terminate();
}

function callWorker<T extends Task>(worker: Worker, request: Request<T>): Promise<Tasks[T]['output']> {
  return new Promise((resolve, reject) => {
    let started = false;
    let crash: unknown = 'it exited';
    let cancelTimeout = (): void => {};
    const finish = (): void => {
      cancelTimeout();
      worker.off('message', onReply).off('error', onError).off('exit', onExit).unref();
    };
    const fail = (error: Error): void => {
      finish();
      discard(worker);
      reject(error);
    };
    // An error can overtake the `started` that was sent before it. Only by `exit` has every reply arrived.
    const onError = (cause: unknown): void => void (crash = cause);
    const onExit = (): void => fail(started ? limitErrorFrom(crash) : startFailure(crash));
    const onReply = (reply: Reply<T>): void => {
      if (reply.kind === 'done') {
        finish();
        resolve(reply.output);
        return;
      }
      started = true;
      cancelTimeout();
      cancelTimeout = afterTimeout(limits.milliseconds, () =>
        fail(new LimitError(`it ran longer than the limit of ${formatDuration(limits.milliseconds)}`)),
      );
    };

    cancelTimeout = afterTimeout(startUpMilliseconds, () => fail(startFailure('it did not answer')));
    worker.on('message', onReply).on('error', onError).on('exit', onExit).ref();
    try {
      worker.postMessage(request);
    } catch (cause) {
      fail(limitErrorFrom(cause));
    }
  });
}

/** A timer that lets queued messages go first, so that a busy main thread does not time out a finished task. */
function afterTimeout(milliseconds: number, callback: () => void): () => void {
  let immediate: NodeJS.Immediate | undefined;
  const timer = setTimeout(() => (immediate = setImmediate(callback)), milliseconds);
  return () => {
    clearTimeout(timer);
    clearImmediate(immediate);
  };
}

/** jq aborts in the same way for a full heap and a full stack. */
function limitErrorFrom(cause: unknown): LimitError {
  const limit = `the limit of ${limits.heapMebibytes} MiB of memory`;
  return new LimitError(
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
