import { BelayError } from '@belay/core';
import type { Outbox } from './outbox.ts';
import type { Answer, Errand, StepProgress } from './protocol.ts';
import type { Region } from './region.ts';
import type { Routine } from './scheduler.ts';

/** The region was halted before the answer came. */
export class Halted extends Error {}

export interface Asking {
  /** The same whenever this is asked again. */
  readonly id: string;
  readonly region: Region;
  readonly onProgress?: ((message: StepProgress['message']) => void) | undefined;
}

/** Asks the world for something, and leaves the errand open: the caller cancels it when it is done with it. */
export function* awaitAnswer(
  outbox: Outbox,
  errand: Errand,
  { id, region, onProgress }: Asking,
): Routine<Answer> {
  if (region.halted !== undefined) throw new Halted(region.halted);
  const inbox = outbox.ask(id, errand);
  const detach = region.onHalt(() => inbox.put({ type: 'answer', node: id }));
  let news = yield* inbox.take();
  for (; news.type !== 'answer'; news = yield* inbox.take())
    if (news.type === 'progress') onProgress?.(news.message);
  detach();
  if (region.halted !== undefined) throw new Halted(region.halted);
  if (news.error !== undefined) throw new BelayError('InvalidWorkflow', news.error);
  return news;
}

export function* ask(outbox: Outbox, errand: Errand, asking: Asking): Routine<Answer> {
  try {
    return yield* awaitAnswer(outbox, errand, asking);
  } finally {
    outbox.dismiss(asking.id);
  }
}
