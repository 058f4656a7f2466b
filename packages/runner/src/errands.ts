import { BelayError } from '@belay/core';
import type { Answer, Effect, Errand, WorkflowEvent } from '@belay/workflow';

export type Reply = Omit<Answer, 'type' | 'node'>;

export interface Attention {
  readonly signal: AbortSignal;
  readonly onProgress: (message: string) => void;
}

/** Does for a workflow what is not a step. */
export interface Attendant {
  attend(errand: Errand, attention: Attention): Promise<Reply>;
  /** The engine is done with it, and that has been stored. Not called for a run that is only left. */
  dismiss(errand: Errand): unknown;
  /** A new engine has asked for these, and so needs nothing else that an earlier one had. */
  settle(errands: readonly Errand[]): void;
}

/** The errands that one run has open. */
export class Errands {
  readonly #attendant: Attendant | undefined;
  readonly #post: (event: WorkflowEvent) => void;
  readonly #open = new Map<string, { readonly errand: Errand; readonly control: AbortController }>();
  #isSettled = false;

  constructor(attendant: Attendant | undefined, post: (event: WorkflowEvent) => void) {
    this.#attendant = attendant;
    this.#post = post;
  }

  carryOut(effects: readonly Effect[]): void {
    for (const effect of effects) {
      const open = effect.type === 'cancel' ? this.#open.get(effect.node) : undefined;
      if (effect.type === 'ask') this.#ask(effect.node, effect.errand);
      if (open === undefined) continue;
      this.#open.delete(effect.node);
      open.control.abort();
      this.#attendant?.dismiss(open.errand);
    }
    if (!this.#isSettled) this.#attendant?.settle([...this.#open.values()].map(({ errand }) => errand));
    this.#isSettled = true;
  }

  /** Stops the work on them, and lets go of nothing. A new engine asks again for what it needs. */
  abandon(): void {
    for (const { control } of this.#open.values()) control.abort();
    this.#open.clear();
    this.#isSettled = false;
  }

  #ask(node: string, errand: Errand): void {
    if (this.#attendant === undefined)
      throw new Error('a workflow with errands was run without an attendant');
    const control = new AbortController();
    const { signal } = control;
    const post = (event: WorkflowEvent): void => {
      if (!signal.aborted) this.#post(event);
    };
    this.#open.set(node, { errand, control });
    void this.#attendant
      .attend(errand, { signal, onProgress: (message) => post({ type: 'progress', node, message }) })
      .catch((error: unknown): Reply => ({ error: BelayError.from(error).message }))
      .then((reply) => post({ ...reply, type: 'answer', node }));
  }
}
