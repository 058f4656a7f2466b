import { randomBytes } from 'node:crypto';
import { BelayError, Semaphore, type JsonObject, type ObjectMeta } from '@belay/core';
import type { KubeClient } from '@belay/kube';
import { argoVersion, timestamp } from '@belay/workflow';
import type { Log } from './telemetry.ts';

/** Events are best effort: when this many are unsent, new ones are dropped. */
const maxQueued = 2000;

export type InvolvedWorkflow = Pick<ObjectMeta, 'name' | 'namespace' | 'uid'>;

/** Sends Kubernetes Events about Workflows in the background. */
export class EventRecorder {
  readonly #client: KubeClient;
  readonly #log: Log;
  /** Enough to keep up with the workflows that are active at once. */
  readonly #senders = new Semaphore(16);
  #queued = 0;
  #lastCause: string | undefined;

  constructor(client: KubeClient, log: Log) {
    this.#client = client;
    this.#log = log;
  }

  record(workflow: InvolvedWorkflow, type: 'Normal' | 'Warning', reason: string, message: string): void {
    if (this.#queued >= maxQueued) return this.#logDropped('too many are waiting to be sent');
    const now = timestamp(Date.now());
    const event = {
      metadata: { name: `${workflow.name}.${randomBytes(8).toString('hex')}` },
      involvedObject: { apiVersion: argoVersion, kind: 'Workflow', ...workflow },
      type,
      reason,
      message: message.slice(0, 1000),
      source: { component: 'belay-controller' },
      count: 1,
      firstTimestamp: now,
      lastTimestamp: now,
    };
    this.#queued++;
    void this.#senders.run(() => this.#send(workflow.namespace, event)).finally(() => this.#queued--);
  }

  async #send(namespace: string | undefined, event: JsonObject): Promise<void> {
    try {
      const resource = await this.#client.discovery.resolveKind('v1', 'Event');
      await this.#client.create({ resource, namespace }, event, { once: true, metadataOnly: true });
    } catch (error) {
      const { code, reason } = BelayError.from(error);
      // Without the Event's random name, the same cause is logged only once.
      if (code === 'ApiRefused') this.#logDropped(reason.replace(/"[^"]*\.[\da-f]{16}" /, ''));
    }
  }

  #logDropped(cause: string): void {
    if (cause !== this.#lastCause) this.#log.warn({ cause }, 'dropping Events');
    this.#lastCause = cause;
  }
}
