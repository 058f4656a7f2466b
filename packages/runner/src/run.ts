import { setImmediate as nextTurn } from 'node:timers/promises';
import { BelayError, setAlarm } from '@belay/core';
import type {
  Effect,
  NodeStatus,
  Progress,
  Shutdown,
  Start,
  StepFinished,
  Transition,
  Workflow,
  WorkflowEvent,
  WorkflowStatus,
} from '@belay/workflow';
import { Errands, type Attendant } from './errands.ts';
import { RestingEngine } from './resting-engine.ts';

export type { Start };
export type StepResult = Omit<StepFinished, 'type' | 'node'>;

export interface Supervision {
  /** Aborts when the step is no longer wanted, or the run is left. The step still has to return. */
  readonly signal: AbortSignal;
  /** Aborts when the run is left for another process to carry on. What the step set going must then stay. */
  readonly detached: AbortSignal;
  readonly onProgress: (message: string | undefined) => void;
  /** The step is past what must not be done twice. Once that is stored, it is `resumed` as Running. A daemon gives its `ip` once it is ready. */
  readonly onRunning: (host?: string, ip?: string) => void;
}

/** Carries out one step. It may be given the same mark again after a crash, and must not act twice. */
export type Performer = (start: Start, supervision: Supervision) => Promise<StepResult>;

/** The workflow as another writer has changed it, together with all that this run knows. */
export interface Amendment {
  readonly workflow: Workflow;
  readonly status: WorkflowStatus;
}

/** Where a run keeps its state. It is never called again before it has returned. */
export interface Store {
  /**
   * The nodes are the engine's own, and hold still only until this returns. A store that finds the workflow
   * changed stores nothing, and returns an amendment. `revised` says that more than nodes has changed.
   */
  save(
    changed: readonly NodeStatus[],
    snapshot: () => Progress,
    revised: boolean,
  ): Promise<Amendment | void> | void;
  /** Shown nodes as they change, long before a large decision is saved. It may throw to end the run. */
  foresee?(changed: readonly NodeStatus[]): void;
  /** Milliseconds for which mere progress may wait for company before it is saved. */
  readonly progressDelay?: number;
}

/** Lets a process with many runs limit how many are at work. A run gives it up to wait, and takes it to wake from rest. */
export interface Place {
  take(): Promise<void>;
  giveUp(): void;
}

export interface RunOptions {
  readonly perform: Performer;
  readonly store: Store;
  /** Needed only by a workflow that reads ConfigMaps, takes locks or has claims. */
  readonly attendant?: Attendant | undefined;
  /** What an earlier run of this workflow stored. */
  readonly stored?: WorkflowStatus | undefined;
  readonly place?: Place;
}

/** A run that has heard nothing for this long is waiting, and may be one of thousands. */
const restAfter = 3000;

/**
 * Drives one workflow to its end. Events that arrive together are stored together, and nothing is carried
 * out before the decision that asked for it has been stored.
 */
export class WorkflowRun {
  /** The final state. Rejects if the store does, or the run is left. */
  readonly finished: Promise<Progress>;
  /** Resolves once the first decision has been stored and acted on, or the run is over. */
  readonly underWay: Promise<unknown>;
  readonly #options: RunOptions;
  readonly #errands: Errands;
  #onTurn = (): void => {};
  /** Steps that have been started, and whose end the engine has not heard of. */
  readonly #started = new Map<string, AbortController>();
  /** Those of them that would be done again if the run were left now. */
  readonly #acting = new Set<string>();
  readonly #detached = new AbortController();
  #engine: RestingEngine;
  #events: WorkflowEvent[] = [{ type: 'tick' }];
  #due = true;
  #wake = (): void => {};
  #alarm: { readonly at: number; readonly cancel: () => void } | undefined;
  #lull: NodeJS.Timeout | undefined;
  #leaving = false;

  constructor(workflow: Workflow, options: RunOptions) {
    this.#engine = new RestingEngine(workflow, options.stored ?? {});
    this.#options = options;
    this.#errands = new Errands(options.attendant, (event) =>
      this.#post(event, { soon: event.type === 'progress' }),
    );
    this.underWay = new Promise<void>((resolve) => (this.#onTurn = resolve));
    this.finished = this.#drive();
  }

  /** `Stop` still runs exit handlers; `Terminate` does not. */
  shutDown(strategy: Shutdown): void {
    this.#post({ type: 'shutdown', strategy });
  }

  /** Has the store called soon, so that it can return an amendment. */
  nudge(): void {
    this.#post({ type: 'tick' });
  }

  /** Starts no more steps, and leaves the run once those in mid-action have had that stored. */
  leave(): void {
    this.#leaving = true;
    this.nudge();
  }

  /** Leaves the run now. Its pods keep running, for whoever takes it up. */
  detach(): void {
    const reason = new BelayError('Interrupted', 'the run was left for another process to carry on');
    this.#detached.abort(reason);
    this.#errands.abandon();
    for (const step of this.#started.values()) step.abort(reason);
    this.nudge();
  }

  async #drive(): Promise<Progress> {
    try {
      for (;;) {
        if (!this.#due) await this.#idle();
        if (this.#engine.isResting) await this.#options.place?.take();
        const isSaved = await this.#turn();
        if (isSaved) this.#onTurn();
        if (isSaved && this.#engine.finished) return this.#engine.snapshot();
        if (this.#leaving && this.#acting.size === 0 && this.#events.length === 0) this.detach();
      }
    } finally {
      this.#onTurn();
      this.#wakeAt(undefined);
      this.detach();
    }
  }

  #idle(): Promise<void> {
    if (this.#acting.size === 0) this.#options.place?.giveUp();
    const drowse = setTimeout(() => this.#engine.rest(), restAfter).unref();
    return new Promise((resolve) => {
      this.#wake = (): void => resolve(clearTimeout(drowse));
    });
  }

  async #turn(): Promise<boolean> {
    const events = this.#events;
    clearTimeout(this.#lull);
    [this.#events, this.#due, this.#lull] = [[], false, undefined];
    const transitions: Transition[] = [];
    for (const event of events) {
      if (event.type === 'finished') this.#started.delete(event.node);
      this.#detached.signal.throwIfAborted();
      for await (const transition of this.#engine.apply(event)) {
        this.#detached.signal.throwIfAborted();
        this.#options.store.foresee?.(transition.changed);
        transitions.push(transition);
      }
    }
    const changed = new Set(transitions.flatMap((transition) => transition.changed));
    const amendment = await this.#options.store.save(
      [...changed],
      () => this.#engine.snapshot(),
      transitions.some(({ revised }) => revised),
    );
    if (amendment) {
      // The new engine asks again for whatever is still to be done, and only then can it hear of steps.
      this.#errands.abandon();
      this.#engine = new RestingEngine(amendment.workflow, amendment.status);
      [this.#events, this.#due] = [[{ type: 'tick' }, ...this.#events], true];
      return false;
    }
    const ended = new Set(events.flatMap((event) => (event.type === 'finished' ? event.node : [])));
    await this.#carryOut(
      transitions.flatMap(({ effects }) => effects).filter(({ node }) => !ended.has(node)),
    );
    this.#wakeAt(transitions.at(-1)?.wakeAt);
    return true;
  }

  async #carryOut(effects: readonly Effect[]): Promise<void> {
    this.#detached.signal.throwIfAborted();
    this.#errands.carryOut(effects);
    const starts = effects
      .filter((effect) => effect.type === 'start')
      .filter(({ node }) => !this.#started.has(node) && !this.#leaving);
    const steps = starts.map((start) => ({ start, control: new AbortController() }));
    for (const { start, control } of steps) this.#started.set(start.node, control);
    for (const effect of effects) {
      if (effect.type === 'cancel')
        this.#started.get(effect.node)?.abort(new BelayError('Interrupted', effect.reason));
    }
    for (const [index, { start, control }] of steps.entries()) {
      // Reading a large manifest takes a while.
      if (index > 0) await nextTurn();
      this.#detached.signal.throwIfAborted();
      void this.#perform(start, control.signal);
    }
  }

  async #perform(start: Start, signal: AbortSignal): Promise<void> {
    const { node } = start;
    const news = (event: WorkflowEvent): void => {
      if (!signal.aborted) this.#post(event, { soon: !('ip' in event && event.ip) });
    };
    if (start.resumed !== 'Running' && !('container' in start.step)) this.#acting.add(node);
    const result = await this.#options
      .perform(start, {
        signal,
        detached: this.#detached.signal,
        onProgress: (message) => news({ type: 'progress', node, message }),
        onRunning: (host, ip) => {
          this.#acting.delete(node);
          news({ type: 'running', node, host, ip });
        },
      })
      .catch((error: unknown): StepResult => ({ phase: 'Error', message: BelayError.from(error).message }));
    this.#acting.delete(node);
    this.#post({ ...result, type: 'finished', node });
  }

  #wakeAt(at: number | undefined): void {
    if (at === this.#alarm?.at) return;
    this.#alarm?.cancel();
    const ring = (): void => {
      this.#alarm = undefined;
      this.nudge();
    };
    this.#alarm = at === undefined ? undefined : { at, cancel: setAlarm(at, ring) };
  }

  #post(event: WorkflowEvent, { soon = false } = {}): void {
    const { progressDelay = 0 } = this.#options.store;
    this.#events.push(event);
    if (soon && progressDelay > 0 && !this.#leaving) {
      this.#lull ??= setTimeout(() => this.nudge(), progressDelay).unref();
      return;
    }
    this.#due = true;
    this.#wake();
  }
}
