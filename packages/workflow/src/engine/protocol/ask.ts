import { BelayError } from '@belay/core';
import type { CancelScope } from '../coroutines/cancel-scope.ts';
import type { Routine } from '../coroutines/scheduler.ts';
import type { Answered, RequestEvent } from './events.ts';
import type { Outbox } from './outbox.ts';
import type { Answer, Request, RequestKind } from './requests.ts';

export interface AskOptions {
  readonly id: string;
  readonly cancelScope: CancelScope;
  readonly onWaiting?: ((message: string) => void) | undefined;
}

/** Makes a request, waits for its answer, and releases it. Throws if it is rejected or cancelled. */
export function* ask<Kind extends RequestKind>(
  outbox: Outbox,
  request: Request & { readonly kind: Kind },
  options: AskOptions,
): Routine<Answer<Kind>> {
  try {
    return yield* askAndHold<Kind>(outbox, request, options);
  } finally {
    outbox.release(options.id);
  }
}

/** Like `ask`, but the caller releases the request. A lock is held for as long as its request is open. */
export function* askAndHold<Kind extends RequestKind>(
  outbox: Outbox,
  request: Request & { readonly kind: Kind },
  { id, cancelScope, onWaiting }: AskOptions,
): Routine<Answer<Kind>> {
  cancelScope.throwIfCancelled();
  const inbox = outbox.ask(id, request);
  const stopListening = cancelScope.onCancel(({ message }) =>
    inbox.put({ type: 'rejection', id, reason: 'Interrupted', message }),
  );
  let event = yield* inbox.take();
  for (; event.type === 'waiting'; event = yield* inbox.take()) onWaiting?.(event.message);
  stopListening();
  cancelScope.throwIfCancelled();
  if (event.type === 'rejection') throw new BelayError(event.reason, event.message);
  if (isAnswerTo<Kind>(request.kind, event)) return event.answer;
  throw new Error(`the request '${id}' got an answer of another kind`);
}

function isAnswerTo<Kind extends RequestKind>(kind: Kind, event: RequestEvent): event is Answered<Kind> {
  return event.type === 'answer' && event.kind === kind;
}
