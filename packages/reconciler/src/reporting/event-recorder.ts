import { BelayError, RoundRobin, Semaphore, type JsonObject, type ObjectMeta } from '@belay/core';
import type { KubeClient } from '@belay/kube';
import { argoVersion, timestamp } from '@belay/workflow';
import type { Log } from './telemetry.ts';

/** Events are best effort: when this many are unsent, new ones are dropped. */
const maxQueued = 2000;

/** Names sort as their Events happened, even within a millisecond. */
let lastStamp = 0n;

export type InvolvedWorkflow = Pick<ObjectMeta, 'name' | 'namespace' | 'uid'>;

export interface EventFields {
  readonly type: 'Normal' | 'Warning';
  readonly reason: string;
  readonly message: string;
  readonly annotations?: JsonObject | undefined;
}

type Queued = { readonly workflow: InvolvedWorkflow; readonly fields: EventFields; readonly stamp: bigint };

/** Sends Kubernetes Events about Workflows in the background. */
export class EventRecorder {
  readonly #client: KubeClient;
  readonly #log: Log;
  /** Enough to keep up with the workflows that are active at once. */
  readonly #senders = new Semaphore(16);
  #queued = 0;
  readonly #whenIdle = new RoundRobin<Queued>();
  /** By namespace. */
  readonly #idleCounts = new Map<string, number>();
  #lastCause: string | undefined;

  constructor(client: KubeClient, log: Log) {
    this.#client = client;
    this.#log = log;
  }

  record(workflow: InvolvedWorkflow, fields: EventFields): void {
    if (this.#queued >= maxQueued) return this.#logDropped('too many are waiting to be sent');
    this.#start({ workflow, fields, stamp: nextStamp() });
  }

  /** These go one at a time, and only while no other Event does, so that a busy controller spends little on them. */
  recordWhenIdle(workflow: InvolvedWorkflow, fields: EventFields): void {
    const { namespace = '' } = workflow;
    const count = this.#idleCounts.get(namespace) ?? 0;
    if (count >= maxQueued) return this.#logDropped("too many of nodes' are waiting to be sent");
    this.#idleCounts.set(namespace, count + 1);
    this.#whenIdle.add(namespace, { workflow, fields, stamp: nextStamp() });
    this.#startIfIdle();
  }

  #startIfIdle(): void {
    const next = this.#queued === 0 ? this.#whenIdle.take() : undefined;
    if (next === undefined) return;
    const { namespace = '' } = next.workflow;
    const left = (this.#idleCounts.get(namespace) ?? 0) - 1;
    if (left > 0) this.#idleCounts.set(namespace, left);
    else this.#idleCounts.delete(namespace);
    this.#start(next);
  }

  #start(queued: Queued): void {
    this.#queued++;
    void this.#senders
      .run(() => this.#send(queued))
      .finally(() => {
        this.#queued--;
        this.#startIfIdle();
      });
  }

  async #send({ workflow, fields: { type, reason, message, annotations }, stamp }: Queued): Promise<void> {
    const at = timestamp(Number(stamp / 1_000_000n));
    const event = {
      metadata: { name: `${workflow.name}.${stamp.toString(16)}`, annotations },
      involvedObject: { apiVersion: argoVersion, kind: 'Workflow', ...workflow },
      type,
      reason,
      message: message.slice(0, 1000),
      source: { component: 'belay-controller' },
      count: 1,
      firstTimestamp: at,
      lastTimestamp: at,
    };
    try {
      const resource = await this.#client.discovery.resolveKind('v1', 'Event');
      await this.#client.create({ resource, namespace: workflow.namespace }, event, {
        once: true,
        metadataOnly: true,
      });
    } catch (error) {
      const { code, reason: cause } = BelayError.from(error);
      // Without the Event's own name, the same cause is logged only once.
      if (code === 'ApiRefused') this.#logDropped(cause.replace(/"[^"]*\.[\da-f]{16}" /, ''));
    }
  }

  #logDropped(cause: string): void {
    if (cause !== this.#lastCause) this.#log.warn({ cause }, 'dropping Events');
    this.#lastCause = cause;
  }
}

/** In nanoseconds. */
function nextStamp(): bigint {
  const now = BigInt(Date.now()) * 1_000_000n;
  return (lastStamp = now > lastStamp ? now : lastStamp + 1n);
}
