import { BelayError, overlay, sleep } from '@belay/core';
import { createdBy, hasStatus, type KubeClient } from '@belay/kube';
import { isFinal, taskResultFields, taskResultOf, type TaskOf, type TaskReport } from '@belay/pods';
import { argo, type StepResult } from '@belay/workflow';
import { log } from './log.ts';

/** Progress is written after this delay, so a step that ends sooner costs only one write. */
const writeDelay = 200;
/** How long the last write may take after SIGTERM. */
const shutdownTimeout = 5000;

/**
 * Keeps the step's WorkflowTaskResult up to date, one write at a time. Like Argo's executor, it needs only the rights
 * to create and patch one. Without them it stops writing, and the controller reads the termination message instead.
 */
export class Reporter {
  /** Whether the WorkflowTaskResult has the latest report. */
  isStored = false;
  readonly #client: KubeClient;
  readonly #task: TaskOf<'execute'>;
  readonly #overdue = new AbortController();
  readonly #finished = new AbortController();
  #latest: TaskReport;
  #written: TaskReport | undefined;
  #writing: Promise<void> = Promise.resolve();
  #state: 'absent' | 'present' | 'forbidden' = 'absent';

  constructor(client: KubeClient, task: TaskOf<'execute'>, signal: AbortSignal) {
    this.#client = client;
    this.#task = task;
    this.#latest = { phase: task.acted ? 'Running' : 'Pending' };
    const giveUp = (): void => this.#overdue.abort(signal.reason);
    signal.addEventListener('abort', () => setTimeout(giveUp, shutdownTimeout).unref());
  }

  running(): void {
    this.#enqueue({ phase: 'Running', message: this.#latest.message });
  }

  progress(message: string | undefined): void {
    this.#enqueue({ phase: this.#latest.phase === 'Running' ? 'Running' : 'Pending', message });
  }

  /** Writes the result. An interrupted step has none, and writes its progress for the pod that replaces this one. */
  async finish(result: StepResult | undefined): Promise<TaskReport> {
    this.#finished.abort();
    if (result !== undefined) this.#enqueue(result);
    await this.#writing;
    return this.#latest;
  }

  #enqueue(report: TaskReport): void {
    this.#latest = report;
    this.isStored = false;
    this.#writing = this.#writing.then(async () => {
      if (this.#written === this.#latest || this.#state === 'forbidden') return;
      await sleep(writeDelay, this.#finished.signal).catch(() => {});
      await this.#write((this.#written = this.#latest)).catch((error: unknown) => {
        if (hasStatus(error, 403)) this.#state = 'forbidden';
        log(`warning: cannot report in a WorkflowTaskResult: ${BelayError.from(error).reason}`);
      });
    });
  }

  async #write(report: TaskReport): Promise<void> {
    const { node, idempotencyKey, metadata: shared, workflow } = this.#task;
    const target = await taskResultOf(this.#client, workflow.namespace, node);
    const { apiVersion, kind } = target.resource;
    const labels = { [`${argo}/report-outputs-completed`]: String(isFinal(report)) };
    const metadata = overlay(shared, { name: node, labels, annotations: { [createdBy]: idempotencyKey } });
    const body = { apiVersion, kind, metadata, ...taskResultFields(report) };
    const calls = { signal: this.#overdue.signal, metadataOnly: true };
    try {
      if (this.#state === 'absent') await this.#client.create(target, overlay({}, body), calls);
      else await this.#client.patch(target, 'merge', body, calls);
    } catch (error) {
      // A conflict means that an earlier pod of this step created the WorkflowTaskResult.
      if (!hasStatus(error, 409)) throw error;
      await this.#client.patch(target, 'merge', body, calls);
    }
    this.#state = 'present';
    this.isStored = report === this.#latest;
  }
}
