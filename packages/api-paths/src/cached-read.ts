/** A cached value. At most one read is in flight, and a failure is not cached. */
export class CachedRead<T> {
  readonly #read: () => Promise<T>;
  #latest: Promise<T> | undefined;
  #inFlight = false;

  constructor(read: () => Promise<T>) {
    this.#read = read;
  }

  /** With `fresh`, a cached value is read again. A read in flight is joined either way. */
  get(fresh: boolean): Promise<T> {
    if (this.#latest !== undefined && (this.#inFlight || !fresh)) return this.#latest;
    this.#inFlight = true;
    this.#latest = this.#read()
      .catch((error: unknown) => {
        this.#latest = undefined;
        throw error;
      })
      .finally(() => (this.#inFlight = false));
    return this.#latest;
  }
}
