import { BelayError } from '@belay/core';
import type {
  NodeStatus,
  Samples,
  Shutdown,
  Transition,
  Workflow,
  WorkflowEvent,
  WorkflowSnapshot,
  WorkflowStatus,
} from '@belay/workflow';
import { EventQueue } from './event-queue.ts';
import { OpenRequests } from './open-requests.ts';
import { RestingEngine } from './resting-engine.ts';
import { RunningSteps } from './running-steps.ts';
import { systemClock, type Clock, type Runtime } from './runtime.ts';

/** A run that has had no event for this long is waiting, and may be one of thousands. */
const restAfter = 3000;

/**
 * Drives one workflow to its end: it applies events to the engine, stores what changed, and only then carries out the
 * effects. Events that arrive together are stored together.
 */
export class WorkflowRun {
  /** The final state. Rejects if the store does, or if the run is detached. */
  readonly finished: Promise<WorkflowSnapshot>;
  /** Resolves once the first decision has been stored and acted on, or the run is over. */
  readonly started: Promise<void>;
  readonly #runtime: Runtime;
  readonly #clock: Clock;
  readonly #events: EventQueue;
  readonly #steps: RunningSteps;
  readonly #requests: OpenRequests;
  readonly #detached = new AbortController();
  readonly #unsaved = new Map<string, NodeStatus>();
  /** By node. They outlast an amendment, since a new engine does not finish those nodes again. */
  #unsavedSamples: Map<string, Samples> | undefined;
  #engine: RestingEngine;
  #onStarted = (): void => {};
  #isDraining = false;

  /** `stored` is what an earlier run of this workflow saved. */
  constructor(workflow: Workflow, runtime: Runtime, stored: WorkflowStatus = {}) {
    const post = (event: WorkflowEvent): void => this.#post(event);
    this.#runtime = runtime;
    this.#clock = runtime.clock ?? systemClock;
    this.#engine = new RestingEngine(workflow, stored, this.#clock, runtime.admission);
    this.#events = new EventQueue(this.#clock);
    this.#steps = new RunningSteps(runtime.runStep, post, this.#detached.signal);
    this.#requests = new OpenRequests(runtime.requests, post);
    this.started = new Promise((resolve) => (this.#onStarted = resolve));
    this.finished = this.#loop();
  }

  /** `Stop` still runs exit handlers; `Terminate` does not. */
  shutDown(strategy: Shutdown): void {
    this.#post({ type: 'shutdown', strategy });
  }

  /** Has the store called soon, so that it can return an amendment. */
  sync(): void {
    this.#post({ type: 'tick' });
  }

  /** Starts no more steps, and detaches once every action in flight has ended and been stored. */
  drain(): void {
    this.#isDraining = true;
    this.sync();
  }

  /** Leaves the run now, for another process to carry on. Its pods keep running. */
  detach(): void {
    const reason = new BelayError('Interrupted', 'the run was left for another process to carry on');
    this.#detached.abort(reason);
    this.#requests.abortAll();
    this.#steps.abortAll(reason);
    this.sync();
  }

  async #loop(): Promise<WorkflowSnapshot> {
    try {
      for (;;) {
        if (!this.#events.isDue) await this.#idle();
        if (this.#engine.isResting) await this.#runtime.admission?.acquire();
        const events = this.#events.take();
        const transitions = await this.#decide(events);
        if (await this.#save(transitions)) {
          await this.#act(events, transitions);
          this.#onStarted();
          if (this.#engine.finished) return this.#engine.snapshot();
        }
        if (this.#isDraining && !this.#steps.areActing && this.#events.isEmpty) this.detach();
      }
    } finally {
      this.#onStarted();
      this.#events.tickAt(undefined);
      this.detach();
    }
  }

  #idle(): Promise<void> {
    this.#engine.endTurn();
    if (!this.#steps.areActing) this.#runtime.admission?.release();
    const timer = setTimeout(() => this.#engine.rest(), restAfter).unref();
    return this.#events.untilDue().then(() => clearTimeout(timer));
  }

  async #decide(events: readonly WorkflowEvent[]): Promise<Transition[]> {
    const transitions: Transition[] = [];
    for (const event of events) {
      if (event.type === 'finished') this.#steps.forget(event.node);
      this.#detached.signal.throwIfAborted();
      for await (const transition of this.#engine.apply(event)) {
        this.#detached.signal.throwIfAborted();
        this.#runtime.store.checkSize?.(transition.changed);
        for (const node of transition.changed) this.#unsaved.set(node.id, node);
        for (const effect of transition.effects)
          if (effect.type === 'measure') (this.#unsavedSamples ??= new Map()).set(effect.node, effect);
        transitions.push(transition);
      }
    }
    return transitions;
  }

  /** Resolves to false if the store had an amendment. The effects are then dropped, and a new engine asks for them again. */
  async #save(transitions: readonly Transition[]): Promise<boolean> {
    const changed = [...this.#unsaved.values()];
    const revised = transitions.some((transition) => transition.revised);
    const amendment = await this.#runtime.store.save(changed, () => this.#engine.snapshot(), revised);
    if (amendment) {
      this.#requests.abortAll();
      const { workflow, status } = amendment;
      this.#engine = new RestingEngine(workflow, status, this.#clock, this.#runtime.admission);
      this.#events.tickFirst();
      return false;
    }
    this.#unsaved.clear();
    for (const [node, samples] of this.#unsavedSamples ?? []) this.#runtime.onSamples?.(node, samples);
    this.#unsavedSamples = undefined;
    await this.#steps.onStored(changed);
    return true;
  }

  async #act(events: readonly WorkflowEvent[], transitions: readonly Transition[]): Promise<void> {
    this.#detached.signal.throwIfAborted();
    const effects = transitions.flatMap((transition) => transition.effects);
    for (const effect of effects)
      if (effect.type === 'assume') this.#runtime.onAssumption?.(effect.nodeName, effect.reason);
    this.#requests.carryOut(effects);
    // A new engine may ask to start a step whose result came in the same batch of events.
    const ended = new Set(events.flatMap((event) => (event.type === 'finished' ? event.node : [])));
    const mayStart = (node: string): boolean => !ended.has(node) && !this.#isDraining;
    await this.#steps.carryOut(effects.filter((effect) => effect.type !== 'start' || mayStart(effect.node)));
    this.#events.tickAt(transitions.at(-1)?.wakeAt);
  }

  #post(event: WorkflowEvent): void {
    if ('stack' in event && event.stack !== undefined && !this.#detached.signal.aborted)
      this.#runtime.onDefect?.(event.stack);
    this.#events.push(event, this.#isDraining ? 0 : this.#delayOf(event));
  }

  /** Nothing depends on mere progress, so it may wait for the next save. Later steps do wait for a daemon's `ip`. */
  #delayOf(event: WorkflowEvent): number | undefined {
    const { progressDelay, resultDelay } = this.#runtime.store;
    if (event.type === 'finished' && this.#steps.areActing) return resultDelay;
    if (event.type === 'answer' && this.#requests.areReading) return resultDelay;
    const isProgress =
      ['progress', 'selfReported', 'containers'].includes(event.type) ||
      event.type === 'stopping' ||
      event.type === 'waiting' ||
      (event.type === 'running' && !event.ip);
    return isProgress ? progressDelay : 0;
  }
}
