import { onAbort, unlessAborted } from '@belay/core';

interface Read<T> {
  readonly result: Promise<T>;
  readonly control: AbortController;
  readers: number;
}

/**
 * Makes one read serve all who ask for the same thing in the same tick, as the items of a loop do. A later reader gets
 * a read of its own, since it may depend on a write that the earlier read did not see.
 */
export class SharedReads<T> {
  readonly #open = new Map<string, Read<T>>();

  async read(key: string, signal: AbortSignal, send: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const open = this.#open.get(key);
    const read = open && !open.control.signal.aborted ? open : this.#start(key, send);
    read.readers++;
    const stopListening = onAbort(signal, (reason) => {
      if (--read.readers === 0) read.control.abort(reason);
    });
    return unlessAborted(read.result, signal).finally(stopListening);
  }

  #start(key: string, send: (signal: AbortSignal) => Promise<T>): Read<T> {
    const control = new AbortController();
    const read = { result: send(control.signal), control, readers: 0 };
    this.#open.set(key, read);
    queueMicrotask(() => this.#open.delete(key));
    return read;
  }
}
