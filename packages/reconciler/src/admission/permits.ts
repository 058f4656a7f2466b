import { abortable, RoundRobin } from '@belay/core';

/** A namespace may hold this many permits for each one that is free, so some are left for the next namespace. */
const heldPerFree = 4;

/**
 * Limits how many workflows are active. An active workflow needs several times the memory of a waiting one, so
 * thousands that arrive, are taken over or wake together are admitted a few at a time. Namespaces take turns.
 */
export class ActivePermits {
  readonly #held = new Map<string, number>();
  readonly #waiting = new RoundRobin<() => void>();
  readonly #maxHold: number;
  #free: number;

  /** A workflow that is slow, or has much to do, loses its permit after `maxHold` milliseconds, and carries on. */
  constructor(permits: number, maxHold: number) {
    this.#free = permits;
    this.#maxHold = maxHold;
  }

  /** Resolves to a function that returns the permit, and may be called more than once. */
  acquire(namespace: string, signal: AbortSignal): Promise<() => void> {
    return abortable(signal, (resolve) => {
      const grant = (): void => resolve(this.#take(namespace));
      this.#waiting.add(namespace, grant);
      this.#grant();
      return () => this.#waiting.delete(namespace, grant);
    });
  }

  #take(namespace: string): () => void {
    let isHeld = true;
    const release = (): void => {
      if (!isHeld) return;
      isHeld = false;
      clearTimeout(timer);
      this.#count(namespace, -1);
      this.#grant();
    };
    const timer = setTimeout(release, this.#maxHold).unref();
    this.#count(namespace, 1);
    return release;
  }

  #count(namespace: string, change: number): void {
    const held = (this.#held.get(namespace) ?? 0) + change;
    if (held > 0) this.#held.set(namespace, held);
    else this.#held.delete(namespace);
    this.#free -= change;
  }

  #grant(): void {
    const hasRoom = (namespace: string): boolean =>
      (this.#held.get(namespace) ?? 0) < heldPerFree * this.#free;
    while (this.#free > 0) {
      const grant = this.#waiting.take(hasRoom);
      if (grant === undefined) return;
      grant();
    }
  }
}
