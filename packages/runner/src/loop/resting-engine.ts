import { setImmediate as nextTurn } from 'node:timers/promises';
import { sleep } from '@belay/core';
import {
  Engine,
  type Transition,
  type Workflow,
  type WorkflowEvent,
  type WorkflowSnapshot,
  type WorkflowStatus,
} from '@belay/workflow';
import { systemClock, type Clock } from './runtime.ts';

/** In one turn of the event loop, the engine gets this many pieces of work or milliseconds, whichever ends first. */
const slice = { pieces: 500, milliseconds: 20 };
/** One piece cannot be cut short. After a turn that takes longer than this, other workflows get as much time. */
const noticeableDelay = 40;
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
  #history: { readonly event: WorkflowEvent; readonly at: number; readonly pieces: number }[] | undefined =
    [];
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
      const due = at + slice.milliseconds;
      let pieces = 0;
      const transition = engine.apply(event, at, () => {
        const mayResume = pieces === 0 || (pieces < slice.pieces && this.#clock.now() < due);
        if (mayResume) pieces++;
        return mayResume;
      });
      const blocked = this.#clock.now() - at;
      if ((this.#history?.push({ event, at, pieces }) ?? 0) > maxHistory) this.#history = undefined;
      yield transition;
      if (transition.settled) return;
      await giveWay(blocked);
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
    for (const [index, { event, at, pieces }] of (this.#history ?? []).entries()) {
      const startedAt = this.#clock.now();
      let left = pieces;
      const { settled } = engine.apply(event, at, () => left-- > 0);
      if (!settled || (index + 1) % eventsAtOnce === 0) await giveWay(this.#clock.now() - startedAt);
    }
    return engine;
  }
}

function giveWay(blocked: number): Promise<void> {
  return blocked > noticeableDelay ? sleep(Math.min(blocked, 1000)) : nextTurn();
}
