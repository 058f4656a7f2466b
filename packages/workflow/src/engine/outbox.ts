import type { Effect, StepFinished, StepProgress, Work } from './protocol.ts';
import { Inbox } from './scheduler.ts';

/** Collects the effects that routines ask for, and routes the answers back to them. */
export class Outbox {
  readonly #markFor: (node: string) => string;
  readonly #started = new Map<string, Inbox<StepProgress | StepFinished>>();
  #effects: Effect[] = [];

  constructor(markFor: (node: string) => string) {
    this.#markFor = markFor;
  }

  start(node: string, step: Work): Inbox<StepProgress | StepFinished> {
    const inbox = new Inbox<StepProgress | StepFinished>();
    this.#started.set(node, inbox);
    this.#effects.push({ type: 'start', node, mark: this.#markFor(node), step });
    return inbox;
  }

  cancel(node: string, reason: string): void {
    if (this.#started.has(node)) this.#effects.push({ type: 'cancel', node, reason });
  }

  /** News of a step that is not running is late or repeated, and changes nothing. */
  deliver(event: StepProgress | StepFinished): void {
    this.#started.get(event.node)?.put(event);
    if (event.type === 'finished') this.#started.delete(event.node);
  }

  takeEffects(): Effect[] {
    const effects = this.#effects;
    this.#effects = [];
    return effects;
  }
}
