/** A value that is read once and kept. At most one read is in flight, and a failure is not kept. */
export class SharedRead<T> {
  readonly #read: () => Promise<T>;
  #latest: Promise<T> | undefined;
  #inFlight = false;

  constructor(read: () => Promise<T>) {
    this.#read = read;
  }

  /** With `fresh`, a kept value is read again; a read in flight is joined either way. */
  get(fresh: boolean): Promise<T> {
    if (this.#latest !== undefined && (this.#inFlight || !fresh)) return this.#latest;
    this.#inFlight = true;
    this.#latest = this.#read()
      .catch((error: unknown) => {
        this.#latest = undefined;
        throw error;
      })
      .finally(() => {
        this.#inFlight = false;
      });
    return this.#latest;
  }
}
