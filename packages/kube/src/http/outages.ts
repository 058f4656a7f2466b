/** When a server was last away. Its clients may share this, so that one that was idle knows of it too. */
export class Outages {
  #down = false;
  #recoveredAt = -Infinity;

  /** Infinity when there was no outage. */
  get sinceRecovery(): number {
    return Date.now() - this.#recoveredAt;
  }

  noteSilence(): void {
    this.#down = true;
  }

  noteAnswer(): void {
    if (this.#down) this.#recoveredAt = Date.now();
    this.#down = false;
  }
}
