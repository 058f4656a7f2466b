import { sleep, textAt, type Pod } from '@belay/core';
import type { ContainerStep } from '@belay/workflow';
import { progressAnnotation, reportsProgress } from '../manifest/wrapper.ts';
import { progressIn, progressPrefix } from '../results/report.ts';
import { followLog } from '../watch/log.ts';
import { companionOf } from '../watch/step-containers.ts';
import type { StepPod } from '../watch/step-pod.ts';

const reconnectDelay = 5000;

/** Passes on what a step writes to its progress file, which the companion prints. */
export class SelfReportedProgress implements Disposable {
  readonly #pod: StepPod;
  readonly #ended = new AbortController();
  #isWanted: boolean;

  constructor(pod: StepPod, step: ContainerStep) {
    this.#pod = pod;
    this.#isWanted = reportsProgress(step, pod.start.pod);
    const first = progressIn(textAt(pod.start.pod.annotations, progressAnnotation) ?? '');
    if (first !== undefined && pod.start.resumed !== 'Running') pod.context.onSelfReported(first);
  }

  observe(state: Pod): void {
    const companion = this.#isWanted ? companionOf(state) : undefined;
    if (
      !companion ||
      !state.status?.containerStatuses?.some((each) => each.name === companion && each.state?.running)
    )
      return;
    this.#isWanted = false;
    void this.#follow(companion).catch(() => {});
  }

  [Symbol.dispose](): void {
    this.#ended.abort();
  }

  async #follow(companion: string): Promise<void> {
    const { signal } = this.#ended;
    const onLine = (line: string): void => {
      const progress = line.startsWith(progressPrefix)
        ? progressIn(line.slice(progressPrefix.length))
        : undefined;
      if (progress !== undefined) this.#pod.context.onSelfReported(progress);
    };
    for (; ; await sleep(reconnectDelay, signal))
      await followLog(this.#pod, companion, signal, onLine).catch(() => {});
  }
}
