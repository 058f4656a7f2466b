/** Shares a result among those who ask for it within a short time. A failure is not kept. */
export class ExpiringCache<T> {
  readonly #milliseconds: number;
  readonly #results = new Map<string, Promise<T>>();

  constructor(milliseconds: number) {
    this.#milliseconds = milliseconds;
  }

  get(key: string, load: () => Promise<T>): Promise<T> {
    const known = this.#results.get(key);
    if (known) return known;
    const result = load();
    this.#results.set(key, result);
    const forget = (): void => void this.#results.delete(key);
    result.then(() => setTimeout(forget, this.#milliseconds).unref(), forget);
    return result;
  }
}
