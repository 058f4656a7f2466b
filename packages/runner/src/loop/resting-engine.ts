import { setImmediate as nextTurn } from 'node:timers/promises';
import {
  Engine,
  type Transition,
  type Workflow,
  type WorkflowEvent,
  type WorkflowSnapshot,
  type WorkflowStatus,
} from '@belay/workflow';
import { systemClock, type Admission, type Clock } from './runtime.ts';

/** In one turn, the engine gets this many pieces of work or milliseconds, whichever ends first. */
const slice = { pieces: 500, milliseconds: 5 };
/** An engine with a longer history stays awake: replaying that would cost more than resting saves. */
const maxHistory = 2000;

/**
 * An engine that can give up its memory while its workflow waits. The same events at the same times make the same
 * engine, so it keeps only those, and replays them when it wakes.
 */
export class RestingEngine {
  readonly #workflow: Workflow;
  readonly #stored: WorkflowStatus;
  readonly #clock: Clock;
  readonly #admission: Admission | undefined;
  readonly #madeAt: number;
  #history: { readonly event: WorkflowEvent; readonly at: number; readonly pieces: number }[] | undefined =
    [];
  #engine: Engine | undefined;
  #turnEndsAt = -Infinity;

  constructor(workflow: Workflow, stored: WorkflowStatus, clock: Clock = systemClock, admission?: Admission) {
    this.#workflow = workflow;
    this.#stored = stored;
    this.#clock = clock;
    this.#admission = admission;
    this.#madeAt = clock.now();
  }

  /** Yields the transitions that the event causes, with a turn of the event loop between them. */
  async *apply(first: WorkflowEvent): AsyncGenerator<Transition> {
    const engine = (this.#engine ??= await this.#replay());
    for (let event = first; ; event = { type: 'tick' }) {
      if (this.#clock.now() >= this.#turnEndsAt) await this.#awaitTurn();
      const at = this.#clock.now();
      let pieces = 0;
      const transition = engine.apply(event, at, () => {
        const mayResume = pieces === 0 || (pieces < slice.pieces && this.#clock.now() < this.#turnEndsAt);
        if (mayResume) pieces++;
        return mayResume;
      });
      if ((this.#history?.push({ event, at, pieces }) ?? 0) > maxHistory) this.#history = undefined;
      yield transition;
      if (transition.settled) return;
      this.endTurn();
    }
  }

  /** The next `apply` waits for a turn of its own. */
  endTurn(): void {
    this.#turnEndsAt = -Infinity;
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
    await this.#awaitTurn();
    const engine = new Engine(this.#workflow, this.#stored, this.#madeAt);
    for (const { event, at, pieces } of this.#history ?? []) {
      if (this.#clock.now() >= this.#turnEndsAt) await this.#awaitTurn();
      let left = pieces;
      engine.apply(event, at, () => left-- > 0);
    }
    return engine;
  }

  async #awaitTurn(): Promise<void> {
    await (this.#admission?.turn() ?? nextTurn());
    this.#turnEndsAt = this.#clock.now() + slice.milliseconds;
  }
}
