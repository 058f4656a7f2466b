import type { Samples } from '../../metrics/samples.ts';
import { Inbox } from '../coroutines/scheduler.ts';
import type { Cancellation, Effect, Start } from './effects.ts';
import type { RequestEvent, StepEvent } from './events.ts';
import type { Request } from './requests.ts';

/** Collects the effects that routines ask for, and routes the resulting events back to those routines. */
export class Outbox {
  /** Counts the times that Belay has started the workflow from an empty phase, so `argo retry` gives new keys. */
  readonly attempt: number;
  readonly #uid: string;
  readonly #steps = new Map<string, Inbox<StepEvent>>();
  readonly #requests = new Map<string, Inbox<RequestEvent>>();
  #effects: Effect[] = [];

  constructor(uid: string, attempt: number) {
    this.#uid = uid;
    this.attempt = attempt;
  }

  /** A node's key in this attempt at the workflow, and in each earlier attempt. */
  idempotencyKeysOf(node: string): string[] {
    return Array.from({ length: Math.min(this.attempt, 100) }, (_, back) =>
      this.#keyOf(node, this.attempt - back),
    );
  }

  /** Seeds random values, so that they are the same after a restart and new after `argo retry`. */
  seedOf(name: string): string {
    return this.#keyOf(name, this.attempt);
  }

  start(start: Omit<Start, 'type' | 'idempotencyKey' | 'attempt' | 'isInherited'>): Inbox<StepEvent> {
    const inbox = new Inbox<StepEvent>();
    this.#steps.set(start.node, inbox);
    const { attempt } = this;
    const idempotencyKey = this.#keyOf(start.node, attempt);
    this.#effects.push({ ...start, type: 'start', idempotencyKey, attempt, isInherited: attempt === 0 });
    return inbox;
  }

  cancel(node: string, cancellation: Cancellation): void {
    if (this.#steps.has(node)) this.#effects.push({ type: 'cancel', node, ...cancellation });
  }

  measure(node: string, samples: Samples): void {
    this.#effects.push({ type: 'measure', node, ...samples });
  }

  assume(nodeName: string, reason: string): void {
    this.#effects.push({ type: 'assume', nodeName, reason });
  }

  /** `id` must be the same whenever this request is made again. */
  ask(id: string, request: Request): Inbox<RequestEvent> {
    const inbox = new Inbox<RequestEvent>();
    this.#requests.set(id, inbox);
    this.#effects.push({ type: 'ask', id, request });
    return inbox;
  }

  release(id: string): void {
    if (this.#requests.delete(id)) this.#effects.push({ type: 'release', id });
  }

  /** An event that nothing waits for is late or repeated, and changes nothing. */
  deliver(event: StepEvent | RequestEvent): void {
    if ('id' in event) this.#requests.get(event.id)?.put(event);
    else this.#steps.get(event.node)?.put(event);
    if (event.type === 'finished') this.#steps.delete(event.node);
  }

  takeEffects(): Effect[] {
    const effects = this.#effects;
    this.#effects = [];
    return effects;
  }

  #keyOf(node: string, attempt: number): string {
    return `${this.#uid}/${node}/${attempt}`;
  }
}
