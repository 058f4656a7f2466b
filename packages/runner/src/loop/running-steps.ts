import { setImmediate as nextTurn } from 'node:timers/promises';
import { abortable, type BelayError } from '@belay/core';
import {
  isActionRecorded,
  isFinished,
  resultOfError,
  StepCancelled,
  type Effect,
  type NodeStatus,
  type Start,
  type StepContext,
  type WorkflowEvent,
} from '@belay/workflow';
import type { StepRunner } from './runtime.ts';

/** The steps that one run has started, until their results are stored. */
export class RunningSteps {
  readonly #runStep: StepRunner;
  readonly #post: (event: WorkflowEvent) => void;
  readonly #detached: AbortSignal;
  /** By node id, until the engine has been given the step's result. */
  readonly #started = new Map<string, AbortController>();
  readonly #acting = new Set<string>();
  /** The steps that wait for the record of their action to be stored. */
  readonly #recording = new Map<string, () => void>();
  readonly #cleanUps = new Map<string, Parameters<StepContext['afterStored']>[0]>();

  constructor(runStep: StepRunner, post: (event: WorkflowEvent) => void, detached: AbortSignal) {
    this.#runStep = runStep;
    this.#post = post;
    this.#detached = detached;
  }

  /** Whether any step is in the middle of an action, which would be sent again if the run were detached now. */
  get areActing(): boolean {
    return this.#acting.size > 0;
  }

  /** A new engine asks to start the steps that are running already, and those carry on. */
  async carryOut(effects: readonly Effect[]): Promise<void> {
    const starts = effects
      .filter((effect) => effect.type === 'start')
      .filter(({ node }) => !this.#started.has(node))
      .map((start) => ({ start, control: new AbortController() }));
    for (const { start, control } of starts) this.#started.set(start.node, control);
    for (const effect of effects) {
      if (effect.type === 'cancel') this.#started.get(effect.node)?.abort(new StepCancelled(effect));
    }
    for (const [index, { start, control }] of starts.entries()) {
      // Parsing a large manifest blocks the event loop.
      if (index > 0) await nextTurn();
      this.#detached.throwIfAborted();
      void this.#run(start, control.signal);
    }
  }

  forget(node: string): void {
    this.#started.delete(node);
  }

  /** Lets the steps go on whose actions these nodes have just recorded, and cleans up after those that have ended. */
  async onStored(stored: readonly NodeStatus[]): Promise<void> {
    for (const node of stored) if (isActionRecorded(node)) this.#recording.get(node.id)?.();
    const ended = stored.filter((node) => this.#cleanUps.has(node.id) && isFinished(node));
    await Promise.all(
      ended.map(async (node) => {
        await this.#cleanUps.get(node.id)?.(node);
        this.#cleanUps.delete(node.id);
      }),
    );
  }

  abortAll(reason: BelayError): void {
    for (const control of this.#started.values()) control.abort(reason);
  }

  async #run(start: Start, signal: AbortSignal): Promise<void> {
    const { node } = start;
    const report = (event: WorkflowEvent): void => {
      if (!signal.aborted) this.#post(event);
    };
    // A container acts in its pod, which outlives the run.
    if (start.resumed !== 'Running' && start.step.kind !== 'container') this.#acting.add(node);
    const result = await this.#runStep(start, {
      signal,
      detached: this.#detached,
      onProgress: (message, host) => report({ type: 'progress', node, message, ...(host && { host }) }),
      onStopping: (host) => this.#post({ type: 'stopping', node, host }),
      onSelfReported: (progress) => report({ type: 'selfReported', node, progress }),
      onContainers: (states) => report({ type: 'containers', node, states }),
      onStillPending: () => report({ type: 'stillPending', node }),
      onPodRestart: () => report({ type: 'podRestart', node }),
      recordAction: () =>
        abortable<void>(signal, (resolve) => {
          this.#recording.set(node, resolve);
          report({ type: 'acting', node });
          return undefined;
        }).finally(() => this.#recording.delete(node)),
      retractAction: () => report({ type: 'notActed', node }),
      onRunning: (host, ip) => {
        this.#acting.delete(node);
        report({ type: 'running', node, host, ip });
      },
      afterStored: (cleanUp) => this.#cleanUps.set(node, cleanUp),
    }).catch(resultOfError);
    this.#acting.delete(node);
    this.#post({ ...result, type: 'finished', node });
  }
}
