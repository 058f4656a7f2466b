import { Semaphore } from '@belay/core';
import type { StepContext, StepResult } from '@belay/workflow';

/** Past this many, a workflow's steps queue here, and not in front of other workflows' requests. */
const maxActingSteps = 32;
/** A step that reports nothing for this long is taken to be waiting, and loses its permit. */
const maxHold = 10_000;

/** Keeps the steps of one workflow from holding up the other workflows of a controller. */
export class StepThrottle {
  readonly #permits = new Semaphore(maxActingSteps);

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
      onProgress(message, host) {
        release();
        context.onProgress(message, host);
      },
    }).finally(release);
  }
}
