import { setImmediate as nextTurn } from 'node:timers/promises';
import {
  Engine,
  type Transition,
  type Workflow,
  type WorkflowEvent,
  type WorkflowSnapshot,
  type WorkflowStatus,
} from '@belay/workflow';
import { systemClock, type Clock } from './runtime.ts';

/** How many routines the engine resumes in one turn of the event loop, so that one workflow cannot hold up the others. */
const effort = 500;
/** An engine with a longer history stays awake: replaying that would cost more than resting saves. */
const maxHistory = 2000;
const eventsAtOnce = 50;

/**
 * An engine that can give up its memory while its workflow waits. The same events at the same times make the same
 * engine, so it keeps only those, and replays them when it wakes.
 */
export class RestingEngine {
  readonly #workflow: Workflow;
  readonly #stored: WorkflowStatus;
  readonly #clock: Clock;
  readonly #madeAt: number;
  #history: { readonly event: WorkflowEvent; readonly at: number }[] | undefined = [];
  #engine: Engine | undefined;

  constructor(workflow: Workflow, stored: WorkflowStatus, clock: Clock = systemClock) {
    this.#workflow = workflow;
    this.#stored = stored;
    this.#clock = clock;
    this.#madeAt = clock.now();
  }

  /** Yields the transitions that the event causes, with a turn of the event loop between them. */
  async *apply(first: WorkflowEvent): AsyncGenerator<Transition> {
    const engine = (this.#engine ??= await this.#replay());
    for (let event = first; ; event = { type: 'tick' }) {
      const at = this.#clock.now();
      if ((this.#history?.push({ event, at }) ?? 0) > maxHistory) this.#history = undefined;
      const transition = engine.apply(event, at, effort);
      yield transition;
      if (transition.settled) return;
      await nextTurn();
    }
  }

  /** This and `snapshot` work only between an `apply` and the next `rest`. */
  get finished(): boolean {
    return this.#awake.finished;
  }

  snapshot(): WorkflowSnapshot {
    return this.#awake.snapshot();
  }

  get isResting(): boolean {
    return this.#engine === undefined && this.#history?.length !== 0;
  }

  /** Must not be called while an `apply` is under way. */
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
