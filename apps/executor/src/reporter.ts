import { BelayError, overlay, sleep, type JsonObject } from '@belay/core';
import { createdBy, hasStatus, type KubeClient } from '@belay/kube';
import { fieldsOf, isFinal, taskResultOf, type Assignment, type News } from '@belay/pods';
import { argo, type StepResult } from '@belay/workflow';
import { log } from './log.ts';

/** A wait that is over sooner than this costs no write. */
const lull = 200;
/** For the last report, after SIGTERM. */
const grace = 5000;

/**
 * Keeps the step's WorkflowTaskResult up to date, one write at a time, with only the rights that Argo asks
 * for its executor: create and patch. Without them, the end is told in the termination message alone.
 */
export class Reporter {
  readonly #client: KubeClient;
  readonly #assignment: Assignment;
  readonly #signal: AbortSignal;
  readonly #finished = new AbortController();
  #news: News;
  #written: News | undefined;
  #writing: Promise<void> = Promise.resolve();
  #state: 'absent' | 'present' | 'refused' = 'absent';

  constructor(client: KubeClient, assignment: Assignment, signal: AbortSignal) {
    this.#client = client;
    this.#assignment = assignment;
    const overdue = new AbortController();
    signal.addEventListener('abort', () => setTimeout(() => overdue.abort(signal.reason), grace).unref());
    this.#signal = overdue.signal;
    this.#news = { phase: assignment.acted ? 'Running' : 'Pending' };
  }

  running(): void {
    this.#tell({ phase: 'Running', message: this.#news.message });
  }

  progress(message: string | undefined): void {
    this.#tell({ phase: this.#news.phase === 'Running' ? 'Running' : 'Pending', message });
  }

  /** With no result, the step was interrupted, and its successor has to know how far it got. */
  async finish(result: StepResult | undefined): Promise<News> {
    this.#finished.abort();
    if (result !== undefined) this.#tell(result);
    await this.#writing;
    return this.#news;
  }

  #tell(news: News): void {
    this.#news = news;
    this.#writing = this.#writing.then(async () => {
      if (this.#written === this.#news || this.#state === 'refused') return;
      await sleep(lull, this.#finished.signal).catch(() => {});
      await this.#write((this.#written = this.#news)).catch((error: unknown) => {
        if (hasStatus(error, 403)) this.#state = 'refused';
        log(`warning: cannot report in a WorkflowTaskResult: ${BelayError.from(error).reason}`);
      });
    });
  }

  async #write(news: News): Promise<void> {
    const { node, idempotencyKey, metadata, workflow } = this.#assignment;
    const target = await taskResultOf(this.#client, workflow.namespace, node);
    const labels = { [`${argo}/report-outputs-completed`]: String(isFinal(news)) };
    const own = overlay(metadata, { name: node, labels, annotations: { [createdBy]: idempotencyKey } });
    const body: JsonObject = {
      apiVersion: target.resource.apiVersion,
      kind: target.resource.kind,
      metadata: own,
      ...fieldsOf(news),
    };
    const calls = { signal: this.#signal, metadataOnly: true };
    try {
      if (this.#state === 'absent') await this.#client.create(target, overlay({}, body), calls);
      else await this.#client.patch(target, 'merge', body, calls);
    } catch (error) {
      // An earlier pod of this step has left one.
      if (!hasStatus(error, 409)) throw error;
      await this.#client.patch(target, 'merge', body, calls);
    }
    this.#state = 'present';
  }
}
