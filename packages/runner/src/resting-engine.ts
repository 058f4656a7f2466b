import { setImmediate as nextTurn } from 'node:timers/promises';
import {
  Engine,
  type Progress,
  type Transition,
  type Workflow,
  type WorkflowEvent,
  type WorkflowStatus,
} from '@belay/workflow';

/** Turns of the engine between two turns of the event loop, so that one workflow cannot hold up the others. */
const effort = 500;
/** An engine with a longer history stays awake: replaying that would cost more than resting saves. */
const longestHistory = 2000;
const eventsAtOnce = 50;

/**
 * An engine that can give up its memory while its workflow waits. The same events at the same times make the same
 * engine, so only those are kept, and nobody can tell that it has rested.
 */
export class RestingEngine {
  readonly #workflow: Workflow;
  readonly #stored: WorkflowStatus;
  readonly #madeAt = Date.now();
  #history: { readonly event: WorkflowEvent; readonly at: number }[] | undefined = [];
  #engine: Engine | undefined;

  constructor(workflow: Workflow, stored: WorkflowStatus) {
    this.#workflow = workflow;
    this.#stored = stored;
  }

  /** Yields what comes of the event, a piece at a time, with turns of the event loop between the pieces. */
  async *apply(first: WorkflowEvent): AsyncGenerator<Transition> {
    const engine = (this.#engine ??= await this.#replay());
    for (let event = first; ; event = { type: 'tick' }) {
      const at = Date.now();
      if ((this.#history?.push({ event, at }) ?? 0) > longestHistory) this.#history = undefined;
      const transition = engine.apply(event, at, effort);
      yield transition;
      if (transition.settled) return;
      await nextTurn();
    }
  }

  /** Only between an `apply` and the next `rest`, as is `snapshot`. */
  get finished(): boolean {
    return this.#awake.finished;
  }

  snapshot(): Progress {
    return this.#awake.snapshot();
  }

  get isResting(): boolean {
    return this.#engine === undefined && this.#history?.length !== 0;
  }

  /** Not while an `apply` is under way. */
  rest(): void {
    if (this.#history !== undefined) this.#engine = undefined;
  }

  get #awake(): Engine {
    if (this.#engine === undefined) throw new Error('a resting engine was asked for its state');
    return this.#engine;
  }

  async #replay(): Promise<Engine> {
    const engine = new Engine(this.#workflow, this.#stored, this.#madeAt);
    for (const [index, { event, at }] of (this.#history ?? []).entries()) {
      const { settled } = engine.apply(event, at, effort);
      if (!settled || (index + 1) % eventsAtOnce === 0) await nextTurn();
    }
    return engine;
  }
}
