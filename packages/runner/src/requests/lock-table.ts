import { Pauses } from '@belay/core';
import type { Lock, LockRequest } from '@belay/workflow';

/** Reports the size of a semaphore now and whenever it changes, until the signal aborts. Rejects if it has none. */
export type LimitWatch = (
  limit: NonNullable<Lock['limit']>,
  onSize: (size: number) => void,
  signal: AbortSignal,
) => Promise<void>;

interface LockListener {
  readonly onGranted: () => void;
  readonly onWaiting: (message: string) => void;
  /** The size of one of its semaphores cannot be read. */
  readonly onFailed: (error: unknown) => void;
}

interface Waiter extends LockListener {
  readonly request: LockRequest;
  lastMessage?: string;
}

/** The `NAMESPACE/WORKFLOW` that a holder belongs to. */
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
  readonly #pauses = new Pauses(() => this.#scheduleGrant());
  #isDue = false;

  constructor(watchLimit: LimitWatch) {
    this.#watchLimit = watchLimit;
  }

  /** Grants nothing until the returned function is called. A new leader pauses until it knows all holders and waiters. */
  pause(): () => void {
    return this.#pauses.add();
  }

  /** The ids of the locks that a workflow or any of its steps holds. */
  heldBy(workflow: string): string[] {
    return [...new Set([...(this.#held.get(workflow)?.values() ?? [])].flat())];
  }

  /** The `NAMESPACE/WORKFLOW` of each holder of locks, and of each waiter. */
  get users(): Record<'holding' | 'waiting', string[]> {
    return {
      holding: [...this.#held].flatMap(([workflow, holders]) => [...holders].map(() => workflow)),
      waiting: this.#waiters.map(({ request }) => workflowOf(request.holder)),
    };
  }

  /** Sets all that one workflow holds. */
  restore(workflow: string, held: ReadonlyMap<string, readonly string[]>): void {
    for (const holder of this.#held.get(workflow)?.keys() ?? []) this.release(holder);
    // A status that was copied from another workflow names that one's holders, which are ignored.
    for (const [holder, ids] of held) if (workflowOf(holder) === workflow) this.#hold(holder, ids);
  }

  /** Releases all of a workflow's locks, except those of `holders`. */
  retainOnly(workflow: string, holders: ReadonlySet<string>): void {
    for (const holder of this.#held.get(workflow)?.keys() ?? [])
      if (!holders.has(holder)) this.release(holder);
  }

  /** Returns a function that ends the wait. It releases no lock that has been granted. */
  request(request: LockRequest, listener: LockListener): () => void {
    const { holder, locks, held, priority, since } = request;
    if (held || this.#held.get(workflowOf(holder))?.has(holder)) {
      this.#hold(
        holder,
        locks.map(({ id }) => id),
      );
      listener.onGranted();
      return () => {};
    }
    const waiter = { ...listener, request };
    const before = this.#waiters.findLastIndex(
      ({ request: other }) =>
        other.priority > priority || (other.priority === priority && other.since <= since),
    );
    this.#waiters.splice(before + 1, 0, waiter);
    for (const lock of locks) this.#watchSize(lock);
    this.#scheduleGrant();
    return () => {
      this.#waiters = this.#waiters.filter((other) => other !== waiter);
      this.#scheduleGrant();
    };
  }

  release(holder: string): void {
    const own = this.#held.get(workflowOf(holder));
    for (const id of own?.get(holder) ?? []) {
      const holders = this.#holders.get(id);
      if (holders?.delete(holder) && holders.size === 0) this.#holders.delete(id);
    }
    if (own?.delete(holder) && own.size === 0) this.#held.delete(workflowOf(holder));
    this.#scheduleGrant();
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

  #watchSize({ id, limit }: Lock): void {
    if (limit === undefined || this.#sizes.has(id)) return;
    const entry: { size?: number; stop: AbortController } = { stop: new AbortController() };
    this.#sizes.set(id, entry);
    const onSize = (size: number): void => {
      entry.size = size;
      this.#scheduleGrant();
    };
    this.#watchLimit(limit, onSize, entry.stop.signal).catch((error: unknown) => {
      if (entry.stop.signal.aborted) return;
      const wants = ({ request }: Waiter): boolean => request.locks.some((lock) => lock.id === id);
      const failed = this.#waiters.filter(wants);
      this.#waiters = this.#waiters.filter((waiter) => !wants(waiter));
      this.#sizes.delete(id);
      for (const waiter of failed) waiter.onFailed(error);
      this.#scheduleGrant();
    });
  }

  /** Requests that come together are ranked together. */
  #scheduleGrant(): void {
    if (this.#isDue || this.#waiters.length + this.#sizes.size === 0) return;
    this.#isDue = true;
    setImmediate(() => this.#grant());
  }

  #grant(): void {
    this.#isDue = false;
    if (this.#pauses.isPaused && this.#waiters.length > 0) return;
    /** For each lock, how many earlier waiters still need it. Its permits are reserved for them. */
    const ahead = new Map<string, number>();
    this.#waiters = this.#waiters.filter((waiter) => {
      const { holder, locks } = waiter.request;
      // To avoid deadlock, a workflow that already holds a lock may take a permit that is reserved for an earlier waiter.
      const isHolding = this.#held.has(workflowOf(holder));
      const full = locks.find(
        (lock) => this.#freePermits(lock) <= (isHolding ? 0 : (ahead.get(lock.id) ?? 0)),
      );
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
      if (waiter.lastMessage !== message) waiter.onWaiting((waiter.lastMessage = message));
      return true;
    });
    for (const [id, { stop }] of this.#sizes) if (!ahead.has(id) && this.#sizes.delete(id)) stop.abort();
  }

  #freePermits({ id, limit }: Lock): number {
    return (limit ? (this.#sizes.get(id)?.size ?? 0) : 1) - (this.#holders.get(id)?.size ?? 0);
  }
}
