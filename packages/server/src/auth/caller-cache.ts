import { HttpError } from '../http/errors.ts';
import { limits } from '../limits.ts';
import type { Caller } from './caller.ts';

const idleMilliseconds = 60_000;

/** Keeps each caller's connections between its requests, and closes those that are idle. */
export class CallerCache {
  /** Least recently used first. */
  readonly #entries = new Map<string, { readonly caller: Caller; readonly usedAt: number }>();
  readonly #timer = setInterval(
    () => this.#evictIdle((usedAt) => Date.now() - usedAt > idleMilliseconds),
    idleMilliseconds,
  ).unref();

  peek(key: string): Caller | undefined {
    return this.#entries.get(key)?.caller;
  }

  /** Throws 429 if the caller is new, and every place is taken by one that is busy. */
  use(key: string, create: () => Caller): Caller {
    const isFull = (): boolean => this.#entries.size >= limits.callers;
    const known = this.peek(key);
    this.#entries.delete(key);
    if (isFull()) this.#evictIdle(isFull);
    if (known === undefined && isFull()) {
      const reason = `${limits.callers} callers are being served, which is the limit`;
      throw new HttpError(429, reason, 'Try again later.');
    }
    const caller = known ?? create();
    this.#entries.set(key, { caller, usedAt: Date.now() });
    return caller;
  }

  close(): void {
    clearInterval(this.#timer);
    for (const { caller } of this.#entries.values()) caller.client.close();
  }

  #evictIdle(shouldEvict: (usedAt: number) => boolean): void {
    for (const [key, { caller, usedAt }] of this.#entries) {
      if (caller.openRequests > 0 || !shouldEvict(usedAt)) continue;
      this.#entries.delete(key);
      caller.client.close();
    }
  }
}
