import { abortable, type Signals } from './abort.ts';

/** Lets a fixed number of holders go ahead, in the order in which they asked. */
export class Slots {
  readonly #waiting = new Set<() => void>();
  #free: number;

  constructor(count: number) {
    this.#free = count;
  }

  /** Resolves to the way to give the slot back, which may be called more than once. */
  take(signals: Signals): Promise<() => void> {
    return abortable(signals, (resolve) => {
      let held = true;
      const grant = (): void =>
        resolve(() => {
          if (held) this.#passOn();
          held = false;
        });
      if (this.#free > 0) {
        this.#free--;
        grant();
      } else this.#waiting.add(grant);
      return () => void this.#waiting.delete(grant);
    });
  }

  #passOn(): void {
    const [next] = this.#waiting;
    if (next === undefined) this.#free++;
    else if (this.#waiting.delete(next)) next();
  }
}
