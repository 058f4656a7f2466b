import { Slots } from '@belay/core';

/** Enough to keep an API server busy. */
const atOnce = 64;
/** A workflow that is slow, or has much to do, gives its place up after this long. */
const longestStay = 2000;

/**
 * Takes workflows up a few at a time, in order. One that is at work needs several times the memory of one that
 * waits, so thousands that arrive together, or are taken over together, queue here as mere names.
 */
export class Intake {
  readonly #places = new Slots(atOnce);

  /** Resolves to the way to give the place up, which may be called more than once. */
  async admit(signal: AbortSignal): Promise<() => void> {
    const release = await this.#places.take(signal);
    const timer = setTimeout(release, longestStay).unref();
    return () => {
      clearTimeout(timer);
      release();
    };
  }
}
