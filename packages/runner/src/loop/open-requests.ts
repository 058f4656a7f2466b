import { BelayError, defectStackOf } from '@belay/core';
import type { Effect, Request, RequestEvent, RequestKind } from '@belay/workflow';
import type { RequestHandler, RequestHandlers } from './runtime.ts';

/** The requests that one run's engine has made and not yet released. */
export class OpenRequests {
  readonly #handlers: RequestHandlers | undefined;
  readonly #post: (event: RequestEvent) => void;
  readonly #open = new Map<string, { readonly request: Request; readonly control: AbortController }>();
  #isNewEngine = true;
  #reading = 0;

  constructor(handlers: RequestHandlers | undefined, post: (event: RequestEvent) => void) {
    this.#handlers = handlers;
    this.#post = post;
  }

  /** Whether answers are about to come. Other kinds of request may wait for long. */
  get areReading(): boolean {
    return this.#reading > 0;
  }

  carryOut(effects: readonly Effect[]): void {
    for (const effect of effects) {
      if (effect.type === 'ask') this.#ask(effect.id, effect.request);
      if (effect.type === 'release') this.#release(effect.id);
    }
    if (!this.#isNewEngine) return;
    this.#isNewEngine = false;
    const open = [...this.#open.values()].map(({ request }) => request);
    for (const handler of Object.values(this.#handlers ?? {})) handler.retainOnly?.(open);
  }

  /** Stops the work on every request, and releases none. A new engine asks again for what it needs. */
  abortAll(): void {
    for (const { control } of this.#open.values()) control.abort();
    this.#open.clear();
    this.#isNewEngine = true;
  }

  #ask(id: string, request: Request): void {
    const control = new AbortController();
    const { signal } = control;
    const post = (event: RequestEvent): void => {
      if (!signal.aborted) this.#post(event);
    };
    this.#open.set(id, { request, control });
    const reads = request.kind === 'configMapKey' ? 1 : 0;
    this.#reading += reads;
    this.#handlerOf(request.kind)
      .handle(request, { signal, onWaiting: (message) => post({ type: 'waiting', id, message }) })
      .finally(() => (this.#reading -= reads))
      .then(
        (answer) => post({ type: 'answer', id, kind: request.kind, answer }),
        (thrown: unknown) => {
          const { code, message } = BelayError.from(thrown);
          post({ type: 'rejection', id, reason: code, message, stack: defectStackOf(thrown) });
        },
      );
  }

  #release(id: string): void {
    const open = this.#open.get(id);
    if (open === undefined) return;
    this.#open.delete(id);
    open.control.abort();
    this.#handlerOf(open.request.kind).release?.(open.request);
  }

  #handlerOf<Kind extends RequestKind>(kind: Kind): RequestHandler<Kind> {
    if (this.#handlers === undefined) throw new Error(`the runtime has no handler for a ${kind} request`);
    return this.#handlers[kind];
  }
}
