import type { Admission } from '@belay/runner';
import type { CrashRecorder } from './crash-suspects.ts';
import { ActivePermits } from './permits.ts';
import { TurnQueue, type TurnTaker } from './turn-queue.ts';
import { Usage } from './usage.ts';

/** What the workflows of one leader take turns at. */
export class SharedCapacity {
  /** 64 are enough to keep an API server busy. */
  readonly permits = new ActivePermits(64, 2000);
  readonly suspectPermits = new ActivePermits(1, 60_000);
  readonly turns = new TurnQueue();
  readonly crashes: CrashRecorder;
  readonly signal: AbortSignal;

  constructor(crashes: CrashRecorder, signal: AbortSignal) {
    this.crashes = crashes;
    this.signal = signal;
  }
}

/** One workflow's share of the controller. It is active from its first turn until it is released. */
export class FairShare implements Admission, TurnTaker {
  readonly namespace: string;
  readonly usage = new Usage();
  /** Of the Workflow that is being run. */
  uid: string | undefined;
  readonly #capacity: SharedCapacity;
  #releasePermit: (() => void) | undefined;
  /** Resolves to a function that ends the activity. */
  #activity: Promise<() => void> | undefined;

  constructor(capacity: SharedCapacity, namespace: string) {
    this.#capacity = capacity;
    this.namespace = namespace;
  }

  async acquire(): Promise<void> {
    this.release();
    this.#releasePermit = await this.#capacity.permits.acquire(this.namespace, this.#capacity.signal);
  }

  async turn(): Promise<void> {
    await (this.#activity ??= this.#activate(this.uid ?? ''));
    await this.#capacity.turns.take(this);
  }

  release(): void {
    this.#releasePermit?.();
    this.#activity?.then((end) => end()).catch(() => {});
    this.#releasePermit = this.#activity = undefined;
  }

  async #activate(uid: string): Promise<() => void> {
    const { crashes, suspectPermits, signal } = this.#capacity;
    const isSuspect = crashes.blame.suspects.has(uid);
    // A suspect that waits for the others must not keep a workflow that is not one from starting.
    if (isSuspect) this.#releasePermit?.();
    const release = await (isSuspect ? suspectPermits.acquire(this.namespace, signal) : undefined);
    crashes.setActive(uid, true);
    return () => {
      crashes.setActive(uid, false);
      release?.();
    };
  }
}
