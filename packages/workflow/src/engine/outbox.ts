import type { Effect, Errand, Start, StepNews } from './protocol.ts';
import { Inbox } from './scheduler.ts';

/** Collects the effects that routines ask for, and routes the answers back to them. */
export class Outbox {
  /** Counts the times that the workflow has started from an empty phase, so `argo retry` makes new marks. */
  readonly attempt: number;
  readonly #uid: string;
  readonly #started = new Map<string, Inbox<StepNews>>();
  #effects: Effect[] = [];

  constructor(uid: string, attempt: number) {
    this.#uid = uid;
    this.attempt = attempt;
  }

  /** In this attempt at the workflow, and in each one before it. */
  marksOf(node: string): string[] {
    return Array.from({ length: Math.min(this.attempt, 100) }, (_, back) =>
      this.#markOf(node, this.attempt - back),
    );
  }

  /** For random values that are the same after a restart, and new after `argo retry`. */
  seedOf(name: string): string {
    return this.#markOf(name, this.attempt);
  }

  #markOf(node: string, attempt: number): string {
    return `${this.#uid}/${node}/${attempt}`;
  }

  start(order: Omit<Start, 'type' | 'mark'>): Inbox<StepNews> {
    const { node } = order;
    const inbox = new Inbox<StepNews>();
    this.#started.set(node, inbox);
    this.#effects.push({ ...order, type: 'start', mark: this.#markOf(node, this.attempt) });
    return inbox;
  }

  ask(id: string, errand: Errand): Inbox<StepNews> {
    const inbox = new Inbox<StepNews>();
    this.#started.set(id, inbox);
    this.#effects.push({ type: 'ask', node: id, errand });
    return inbox;
  }

  /** Ends an errand. */
  dismiss(id: string): void {
    this.cancel(id, 'it is no longer needed');
    this.#started.delete(id);
  }

  cancel(node: string, reason: string): void {
    if (this.#started.has(node)) this.#effects.push({ type: 'cancel', node, reason });
  }

  /** News of a step that is not running is late or repeated, and changes nothing. */
  deliver(event: StepNews): void {
    this.#started.get(event.node)?.put(event);
    if (event.type === 'finished') this.#started.delete(event.node);
  }

  takeEffects(): Effect[] {
    const effects = this.#effects;
    this.#effects = [];
    return effects;
  }
}
