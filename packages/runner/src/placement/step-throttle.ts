import { setImmediate as nextTurn } from 'node:timers/promises';
import { Semaphore, sleep } from '@belay/core';
import type { StepContext, StepResult } from '@belay/workflow';

/** Past this many, a workflow's steps queue here, and not in front of other workflows' requests. */
const maxActingSteps = 32;
/** A step that reports nothing for this long is taken to be waiting, and loses its permit. */
const maxHold = 10_000;
const noticeableDelay = 25;

/** Keeps the steps of one workflow from holding up the other workflows of a controller. */
export class StepThrottle {
  readonly #permits = new Semaphore(maxActingSteps);
  #lastYield = Promise.resolve();

  /** The step holds a permit until it reports that it is running or waiting. */
  async run(context: StepContext, step: (context: StepContext) => Promise<StepResult>): Promise<StepResult> {
    // Even a cancelled step has to run, in case it has a pod to stop.
    let permit: (() => void) | undefined = await this.#permits.acquire(context.detached);
    let timer: NodeJS.Timeout | undefined;
    // A step may wait for days, so this drops the timer and the permit to free their memory.
    const release = (): void => {
      clearTimeout(timer);
      permit?.();
      permit = timer = undefined;
    };
    timer = setTimeout(release, maxHold).unref();
    return step({
      ...context,
      onRunning(host, ip) {
        release();
        context.onRunning(host, ip);
      },
      onProgress(message) {
        release();
        context.onProgress(message);
      },
    }).finally(release);
  }

  /** Parsing a large manifest blocks the event loop, so the next step pauses for as long as the last one blocked. */
  yieldToOthers(): Promise<void> {
    const previous = this.#lastYield;
    this.#lastYield = previous.then(async () => {
      const startedAt = performance.now();
      await nextTurn();
      const blocked = performance.now() - startedAt;
      if (blocked > noticeableDelay) await sleep(blocked);
    });
    return previous;
  }
}
