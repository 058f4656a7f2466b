import { BelayError } from '@belay/core';
import type { Lock, LockRequest } from '@belay/workflow';

/** Tells the size of a semaphore now and whenever it changes, until the signal aborts. Rejects if it has none. */
export type LimitWatch = (
  limit: NonNullable<Lock['limit']>,
  onSize: (size: number) => void,
  signal: AbortSignal,
) => Promise<void>;

export interface Bidder {
  readonly onGranted: (error?: string) => void;
  readonly onWaiting: (message: string) => void;
}

interface Waiter extends Bidder {
  readonly request: LockRequest;
  said?: string;
}

/** `NAMESPACE/WORKFLOW` */
function workflowOf(holder: string): string {
  return holder.split('/', 2).join('/');
}

/**
 * Who holds each mutex and semaphore, and who is next: by priority, then by the age of the workflow, then by
 * arrival. It keeps nothing that the workflows' own statuses do not, and is rebuilt from those.
 */
export class LockTable {
  readonly #watchLimit: LimitWatch;
  readonly #holders = new Map<string, Set<string>>();
  /** Lock ids by holder, by workflow. */
  readonly #held = new Map<string, Map<string, readonly string[]>>();
  readonly #sizes = new Map<string, { size?: number; readonly stop: AbortController }>();
  #waiters: Waiter[] = [];
  #pauses = 0;
  #isDue = false;

  constructor(watchLimit: LimitWatch) {
    this.#watchLimit = watchLimit;
  }

  /** Grants nothing until the returned function is called: not all holders and waiters are known yet. */
  pause(): () => void {
    let isOver = false;
    this.#pauses++;
    return () => {
      if (!isOver) this.#pauses--;
      isOver = true;
      this.#soon();
    };
  }

  /** Sets all that one workflow holds. */
  restore(workflow: string, holdings: ReadonlyMap<string, readonly string[]>): void {
    for (const holder of this.#held.get(workflow)?.keys() ?? []) this.release(holder);
    // A copy of another workflow's status holds nothing.
    for (const [holder, ids] of holdings) if (workflowOf(holder) === workflow) this.#hold(holder, ids);
  }

  /** Lets go of what a workflow's status says that it holds, and its run no longer does. */
  prune(workflow: string, holders: ReadonlySet<string>): void {
    for (const holder of this.#held.get(workflow)?.keys() ?? [])
      if (!holders.has(holder)) this.release(holder);
  }

  /** Returns the way to stop waiting, which lets go of nothing. */
  request(request: LockRequest, bidder: Bidder): () => void {
    const { holder, locks, held, priority, since } = request;
    if (held || this.#held.get(workflowOf(holder))?.has(holder)) {
      this.#hold(
        holder,
        locks.map(({ id }) => id),
      );
      bidder.onGranted();
      return () => {};
    }
    const waiter = { ...bidder, request };
    const before = this.#waiters.findLastIndex(
      ({ request: other }) =>
        other.priority > priority || (other.priority === priority && other.since <= since),
    );
    this.#waiters.splice(before + 1, 0, waiter);
    for (const lock of locks) this.#learnSize(lock);
    this.#soon();
    return () => {
      this.#waiters = this.#waiters.filter((other) => other !== waiter);
      this.#soon();
    };
  }

  release(holder: string): void {
    const own = this.#held.get(workflowOf(holder));
    for (const id of own?.get(holder) ?? []) {
      const holders = this.#holders.get(id);
      if (holders?.delete(holder) && holders.size === 0) this.#holders.delete(id);
    }
    if (own?.delete(holder) && own.size === 0) this.#held.delete(workflowOf(holder));
    this.#soon();
  }

  close(): void {
    this.#waiters = [];
    this.#grant();
  }

  #hold(holder: string, ids: readonly string[]): void {
    const workflow = workflowOf(holder);
    this.#held.set(
      workflow,
      (this.#held.get(workflow) ?? new Map<string, readonly string[]>()).set(holder, ids),
    );
    for (const id of ids) this.#holders.set(id, (this.#holders.get(id) ?? new Set<string>()).add(holder));
  }

  #learnSize({ id, limit }: Lock): void {
    if (limit === undefined || this.#sizes.has(id)) return;
    const entry: { size?: number; stop: AbortController } = { stop: new AbortController() };
    this.#sizes.set(id, entry);
    const onSize = (size: number): void => {
      entry.size = size;
      this.#soon();
    };
    this.#watchLimit(limit, onSize, entry.stop.signal).catch((error: unknown) => {
      if (entry.stop.signal.aborted) return;
      const wants = ({ request }: Waiter): boolean => request.locks.some((lock) => lock.id === id);
      const failed = this.#waiters.filter(wants);
      this.#waiters = this.#waiters.filter((waiter) => !wants(waiter));
      this.#sizes.delete(id);
      for (const waiter of failed) waiter.onGranted(BelayError.from(error).message);
      this.#soon();
    });
  }

  /** Requests that come together are ranked together. */
  #soon(): void {
    if (this.#isDue || this.#waiters.length + this.#sizes.size === 0) return;
    this.#isDue = true;
    setImmediate(() => this.#grant());
  }

  #grant(): void {
    this.#isDue = false;
    if (this.#pauses > 0 && this.#waiters.length > 0) return;
    /** How many have been passed over so far, for whom a place is kept. */
    const ahead = new Map<string, number>();
    this.#waiters = this.#waiters.filter((waiter) => {
      const { holder, locks } = waiter.request;
      // Those ahead may be waiting for this very workflow, so one that holds a lock already goes past them.
      const isHolding = this.#held.has(workflowOf(holder));
      const full = locks.find((lock) => this.#room(lock) <= (isHolding ? 0 : (ahead.get(lock.id) ?? 0)));
      if (full === undefined) {
        this.#hold(
          holder,
          locks.map(({ id }) => id),
        );
        waiter.onGranted();
        return false;
      }
      for (const { id } of locks) ahead.set(id, (ahead.get(id) ?? 0) + 1);
      const message = `Waiting for ${full.id} lock`;
      if (waiter.said !== message) waiter.onWaiting((waiter.said = message));
      return true;
    });
    for (const [id, { stop }] of this.#sizes) if (!ahead.has(id) && this.#sizes.delete(id)) stop.abort();
  }

  #room({ id, limit }: Lock): number {
    return (limit ? (this.#sizes.get(id)?.size ?? 0) : 1) - (this.#holders.get(id)?.size ?? 0);
  }
}
