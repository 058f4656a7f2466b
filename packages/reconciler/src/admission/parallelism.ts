import { byCodePoint, Pauses } from '@belay/core';

export interface ParallelismLimits {
  /** Infinity is no limit. */
  readonly total: number;
  readonly ofNamespace: (namespace: string) => number;
}

export interface Candidate {
  readonly key: string;
  readonly namespace: string;
  readonly priority: number;
  readonly createdAt: string;
  /** One that has started keeps running, even if that exceeds a limit. */
  readonly hasStarted: boolean;
  readonly onAdmitted: () => void;
}

/** Decides which workflows may start under `parallelism` and `namespaceParallelism`: by priority, and then by age. */
export class ParallelismQueue {
  readonly #limits: () => ParallelismLimits;
  /** The namespace of each admitted workflow, by its key. */
  readonly #admitted = new Map<string, string>();
  readonly #perNamespace = new Map<string, number>();
  readonly #waiting = new Map<string, Candidate>();
  #ordered: Candidate[] = [];
  #isSorted = true;
  readonly #onResumed: (() => void)[] = [];
  readonly #pauses = new Pauses(() => {
    this.review();
    for (const resolve of this.#onResumed.splice(0)) resolve();
  });

  constructor(limits: () => ParallelismLimits) {
    this.#limits = limits;
  }

  /** Whether the workflow may run now. If not, it waits in the queue, in place of any earlier request of its own. */
  request(candidate: Candidate): boolean {
    const { key, namespace, hasStarted } = candidate;
    if (this.#admitted.has(key)) return true;
    const { total, ofNamespace } = this.#limits();
    if (hasStarted || Math.min(total, ofNamespace(namespace)) === Infinity) this.#admit(candidate);
    else {
      this.#waiting.set(key, candidate);
      this.#ordered.push(candidate);
      this.#isSorted = false;
      if (this.#runningIn(namespace) < ofNamespace(namespace)) this.review();
    }
    return this.isAdmitted(key);
  }

  /** The namespace of each workflow that waits. */
  get waiting(): string[] {
    return [...this.#waiting.values()].map(({ namespace }) => namespace);
  }

  isAdmitted(key: string): boolean {
    return this.#admitted.has(key);
  }

  /** The workflow has ended or is gone. */
  remove(key: string): void {
    const namespace = this.#admitted.get(key);
    this.#waiting.delete(key);
    if (namespace === undefined) return;
    this.#admitted.delete(key);
    const left = this.#runningIn(namespace) - 1;
    if (left > 0) this.#perNamespace.set(namespace, left);
    else this.#perNamespace.delete(namespace);
    this.review();
  }

  /** Admits nothing that a limit applies to until the returned function is called. Further calls do nothing. */
  pause(): () => void {
    return this.#pauses.add();
  }

  async untilResumed(): Promise<void> {
    if (this.#pauses.isPaused) await new Promise<void>((resolve) => this.#onResumed.push(resolve));
  }

  /** Admits the waiters that there is room for. Call it when a limit may have changed. */
  review(): void {
    if (this.#pauses.isPaused || this.#ordered.length === 0) return;
    const { total, ofNamespace } = this.#limits();
    if (this.#admitted.size >= total) return;
    if (!this.#isSorted)
      this.#ordered.sort((a, b) => b.priority - a.priority || byCodePoint(a.createdAt, b.createdAt));
    this.#isSorted = true;
    const full = new Set<string>();
    this.#ordered = this.#ordered.filter((candidate) => {
      const { key, namespace } = candidate;
      if (this.#waiting.get(key) !== candidate) return false;
      if (this.#admitted.size >= total || full.has(namespace)) return true;
      if (this.#runningIn(namespace) >= ofNamespace(namespace)) {
        full.add(namespace);
        return true;
      }
      this.#admit(candidate);
      candidate.onAdmitted();
      return false;
    });
  }

  #runningIn(namespace: string): number {
    return this.#perNamespace.get(namespace) ?? 0;
  }

  #admit({ key, namespace }: Candidate): void {
    this.#waiting.delete(key);
    this.#admitted.set(key, namespace);
    this.#perNamespace.set(namespace, this.#runningIn(namespace) + 1);
  }
}
