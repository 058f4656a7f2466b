import { BelayError, setAlarm } from '@belay/core';
import {
  Engine,
  type Effect,
  type NodeStatus,
  type Progress,
  type Shutdown,
  type StepFinished,
  type Workflow,
  type WorkflowEvent,
  type WorkflowStatus,
} from '@belay/workflow';

export type Start = Extract<Effect, { type: 'start' }>;
export type StepResult = Omit<StepFinished, 'type' | 'node'>;

export interface Supervision {
  /** Aborts when the step is no longer wanted. The step still has to return. */
  readonly signal: AbortSignal;
  readonly onProgress: (message: string) => void;
}

/** Carries out one step. It may be given the same mark again after a crash, and must not act twice. */
export type Performer = (start: Start, supervision: Supervision) => Promise<StepResult>;

/** Where a run keeps its state. It is never called again before it has returned. */
export interface Store {
  /** The nodes are the engine's own, and hold still only until this returns. */
  save(changed: readonly NodeStatus[], snapshot: () => Progress): Promise<void> | void;
}

export interface RunOptions {
  readonly perform: Performer;
  readonly store: Store;
  /** What an earlier run of this workflow stored. */
  readonly stored?: WorkflowStatus | undefined;
}

/**
 * Drives one workflow to its end. Events that arrive together are stored together, and nothing is carried
 * out before the decision that asked for it has been stored.
 */
export class WorkflowRun {
  /** The final state. Rejects if the store does, after cancelling every step. */
  readonly finished: Promise<Progress>;
  readonly #engine: Engine;
  readonly #options: RunOptions;
  readonly #running = new Map<string, AbortController>();
  #events: WorkflowEvent[] = [{ type: 'tick' }];
  #wake = (): void => {};
  #alarm: { readonly at: number; readonly cancel: () => void } | undefined;

  constructor(workflow: Workflow, options: RunOptions) {
    this.#engine = new Engine(workflow, options.stored ?? {}, Date.now());
    this.#options = options;
    this.finished = this.#drive();
  }

  /** `Stop` still runs exit handlers; `Terminate` does not. */
  shutDown(strategy: Shutdown): void {
    this.#post({ type: 'shutdown', strategy });
  }

  async #drive(): Promise<Progress> {
    try {
      do {
        if (this.#events.length === 0) await new Promise<void>((resolve) => (this.#wake = resolve));
        await this.#turn();
      } while (!this.#engine.finished);
      return this.#engine.snapshot();
    } finally {
      this.#wakeAt(undefined);
      for (const step of this.#running.values()) step.abort(new BelayError('Interrupted', 'the run ended'));
    }
  }

  async #turn(): Promise<void> {
    const events = this.#events;
    this.#events = [];
    const transitions = events.map((event) => this.#engine.apply(event, Date.now()));
    const changed = new Set(transitions.flatMap((transition) => transition.changed));
    await this.#options.store.save([...changed], () => this.#engine.snapshot());
    for (const effect of transitions.flatMap((transition) => transition.effects)) {
      if (effect.type === 'start') void this.#start(effect);
      else this.#running.get(effect.node)?.abort(new BelayError('Interrupted', effect.reason));
    }
    this.#wakeAt(transitions.at(-1)?.wakeAt);
  }

  async #start(start: Start): Promise<void> {
    const { node } = start;
    const step = new AbortController();
    this.#running.set(node, step);
    const onProgress = (message: string): void => this.#post({ type: 'progress', node, message });
    const result = await this.#options
      .perform(start, { signal: step.signal, onProgress })
      .catch((error: unknown): StepResult => ({ phase: 'Error', message: BelayError.from(error).message }));
    this.#running.delete(node);
    this.#post({ ...result, type: 'finished', node });
  }

  #wakeAt(at: number | undefined): void {
    if (at === this.#alarm?.at) return;
    this.#alarm?.cancel();
    const ring = (): void => {
      this.#alarm = undefined;
      this.#post({ type: 'tick' });
    };
    this.#alarm = at === undefined ? undefined : { at, cancel: setAlarm(at, ring) };
  }

  #post(event: WorkflowEvent): void {
    this.#events.push(event);
    this.#wake();
  }
}
