/** Tracks when a server last recovered from an outage. Its clients may share one, so that idle ones know too. */
export class Outages {
  #down = false;
  #recoveredAt = -Infinity;

  /** Infinity when there was no outage. */
  get sinceRecovery(): number {
    return Date.now() - this.#recoveredAt;
  }

  noteUnreachable(): void {
    this.#down = true;
  }

  noteAnswer(): void {
    if (this.#down) this.#recoveredAt = Date.now();
    this.#down = false;
  }
}
