import { Semaphore, setAlarm } from '@belay/core';
import { compareVersions, type Target } from '@belay/kube';
import { keyOf } from './metadata-cache.ts';
import { requeueDelay } from './retry.ts';

export interface ReconcileResult {
  /** When to reconcile again. Without it, only a change does that. */
  readonly wakeAt?: number;
  /** The last resource version that was read or written. Changes up to it cause no further reconciliation. */
  readonly version?: string | undefined;
  /** Asks for a retry with backoff. */
  readonly hasFailed?: boolean;
}

/** It logs its own errors, and never rejects. `failures` counts those that it has had in a row for this object. */
export type Reconcile = (target: Target, failures: number) => Promise<ReconcileResult>;

interface Item {
  readonly target: Target;
  cancelAlarm?: () => void;
  isActive: boolean;
  /** Whether it was added without a version since its last reconciliation began. */
  isDirty: boolean;
  watchedVersion?: string | undefined;
  reconciledVersion?: string | undefined;
  failures: number;
}

/** Reconciles each object when it changes or is due, never twice at once, until the signal aborts. */
export class WorkQueue {
  readonly #reconcile: Reconcile;
  readonly #workers: Semaphore;
  readonly #signal: AbortSignal;
  readonly #items = new Map<string, Item>();

  constructor(reconcile: Reconcile, workers: number, signal: AbortSignal) {
    this.#reconcile = reconcile;
    this.#workers = new Semaphore(workers);
    this.#signal = signal;
    signal.addEventListener('abort', () => this.#items.forEach((item) => item.cancelAlarm?.()));
  }

  /** With a `version`, it does nothing if that version has been reconciled, as the queue's own writes have. */
  add(target: Target, version?: string): void {
    const item = this.#items.get(keyOf(target)) ?? { target, isActive: false, isDirty: true, failures: 0 };
    this.#items.set(keyOf(target), item);
    if (version === undefined) item.isDirty = true;
    else item.watchedVersion = version;
    if (!item.isActive && hasChanged(item)) this.#schedule(item, 0);
  }

  #schedule(item: Item, at: number): void {
    item.cancelAlarm?.();
    if (at === Infinity || this.#signal.aborted) this.#items.delete(keyOf(item.target));
    else item.cancelAlarm = setAlarm(at, () => void this.#process(item));
  }

  async #process(item: Item): Promise<void> {
    Object.assign(item, { isActive: true, isDirty: false, watchedVersion: undefined });
    const work = async (): Promise<ReconcileResult> =>
      this.#signal.aborted ? {} : this.#reconcile(item.target, item.failures);
    const { wakeAt = Infinity, version = item.reconciledVersion, hasFailed } = await this.#workers.run(work);
    const retryAt = hasFailed ? Date.now() + requeueDelay(item.failures) : Infinity;
    item.isActive = false;
    item.reconciledVersion = version;
    item.failures = hasFailed ? item.failures + 1 : 0;
    this.#schedule(item, hasChanged(item) ? 0 : Math.min(wakeAt, retryAt));
  }
}

function hasChanged({ isDirty, watchedVersion: watched, reconciledVersion }: Item): boolean {
  return isDirty || (watched !== undefined && (compareVersions(watched, reconciledVersion) ?? 1) > 0);
}
