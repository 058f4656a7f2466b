/** A queue in which tenants take turns, and each tenant's items keep their order. */
export class RoundRobin<T> {
  /** The tenant whose turn is next is first. */
  readonly #queues = new Map<string, Set<T>>();

  get isEmpty(): boolean {
    return this.#queues.size === 0;
  }

  add(tenant: string, item: T): void {
    this.#queues.set(tenant, (this.#queues.get(tenant) ?? new Set<T>()).add(item));
  }

  delete(tenant: string, item: T): void {
    const queue = this.#queues.get(tenant);
    if (queue?.delete(item) && queue.size === 0) this.#queues.delete(tenant);
  }

  /** Takes the next item. A tenant that is not eligible keeps its place. */
  take(isEligible: (tenant: string) => boolean = () => true): T | undefined {
    for (const [tenant, queue] of this.#queues) {
      if (!isEligible(tenant)) continue;
      for (const item of queue) {
        queue.delete(item);
        this.#queues.delete(tenant);
        if (queue.size > 0) this.#queues.set(tenant, queue);
        return item;
      }
    }
    return undefined;
  }
}
