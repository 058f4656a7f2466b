import { randomBytes } from 'node:crypto';
import { BelayError, Slots, type JsonObject } from '@belay/core';
import type { KubeClient } from '@belay/kube';
import { argoVersion, timestamp } from '@belay/workflow';
import type { Log } from './context.ts';

/** Events are a courtesy: past this many unsent, they are dropped rather than hold up work. */
const longestQueue = 2000;

/** The Workflow that an Event is about. */
export interface Subject {
  readonly name: string;
  readonly namespace: string | undefined;
  readonly uid: string | undefined;
}

/** Kubernetes Events about Workflows, sent in the background. */
export class Events {
  readonly #client: KubeClient;
  readonly #log: Log;
  readonly #senders = new Slots(4);
  #queued = 0;
  #complaint: string | undefined;

  constructor(client: KubeClient, log: Log) {
    this.#client = client;
    this.#log = log;
  }

  record(
    { name, namespace, uid }: Subject,
    type: 'Normal' | 'Warning',
    reason: string,
    message: string,
  ): void {
    if (this.#queued >= longestQueue) return this.#complain('too many are waiting to be sent');
    const now = timestamp(Date.now());
    const event = {
      metadata: { name: `${name}.${randomBytes(8).toString('hex')}` },
      involvedObject: { apiVersion: argoVersion, kind: 'Workflow', name, namespace, uid },
      type,
      reason,
      message: message.slice(0, 1000),
      source: { component: 'belay-controller' },
      count: 1,
      firstTimestamp: now,
      lastTimestamp: now,
    };
    this.#queued++;
    void this.#send(namespace, event).finally(() => this.#queued--);
  }

  async #send(namespace: string | undefined, event: JsonObject): Promise<void> {
    const release = await this.#senders.take(undefined);
    try {
      const resource = await this.#client.discovery.resolveKind('v1', 'Event');
      await this.#client.create({ resource, namespace }, event, { once: true, metadataOnly: true });
    } catch (error) {
      const { code, reason } = BelayError.from(error);
      if (code === 'ApiRefused') this.#complain(reason.replace(/"[^"]*\.[\da-f]{16}" /, ''));
    } finally {
      release();
    }
  }

  #complain(cause: string): void {
    if (cause !== this.#complaint) this.#log.warn({ cause }, 'dropping Events');
    this.#complaint = cause;
  }
}
