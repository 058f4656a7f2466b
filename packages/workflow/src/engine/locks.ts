import { BelayError } from '@belay/core';
import type { Lock } from '../spec/locks.ts';
import type { Workflow } from '../spec/schema.ts';
import type { NodeStatus, SynchronizationStatus } from '../status.ts';
import { awaitAnswer } from './errands.ts';
import type { Outbox } from './outbox.ts';
import type { Region } from './region.ts';
import type { Routine } from './scheduler.ts';

/** Lock ids by holder, which is `NAMESPACE/WORKFLOW` or `NAMESPACE/WORKFLOW/NODE`. */
export function holdingsIn({ mutex, semaphore }: SynchronizationStatus = {}): Map<string, string[]> {
  const held = new Map<string, string[]>();
  const pairs = [
    ...(mutex?.holding ?? []).map(({ mutex: id, holder = '' }) => [holder, id] as const),
    ...(semaphore?.holding ?? []).flatMap(({ semaphore: id, holders = [] }) =>
      holders.map((holder) => [holder, id] as const),
    ),
  ];
  for (const [holder, id] of pairs) held.set(holder, [...(held.get(holder) ?? []), id]);
  return held;
}

export interface Bid {
  readonly locks: readonly Lock[];
  /** Without one, the workflow itself. */
  readonly node: NodeStatus | undefined;
  /** The nodes around it. */
  readonly within: readonly NodeStatus[];
  readonly region: Region;
  /** Whether it is past the point where it could wait. */
  readonly force: boolean;
  readonly onWaiting: (message: string | undefined) => void;
}

/** The mutexes and semaphores that one workflow holds and waits for. Who gets a lock is decided outside. */
export class Locks {
  readonly #outbox: Outbox;
  readonly #workflow: Workflow;
  readonly #stored: ReadonlyMap<string, readonly string[]>;
  readonly #onChange: () => void;
  readonly #held = new Map<string, readonly Lock[]>();
  readonly #wanted = new Map<string, readonly Lock[]>();

  constructor(
    workflow: Workflow,
    stored: SynchronizationStatus | undefined,
    outbox: Outbox,
    onChange: () => void,
  ) {
    this.#workflow = workflow;
    this.#stored = holdingsIn(stored);
    this.#outbox = outbox;
    this.#onChange = onChange;
  }

  wasHeld(node: NodeStatus): boolean {
    return this.#stored.has(this.#holderOf(node));
  }

  /** Takes all of them at once. Whatever comes of it, `release` has to follow. */
  *acquire({ locks, node, within, region, onWaiting, force }: Bid): Routine<void> {
    if (locks.length === 0) return;
    const holder = this.#holderOf(node);
    const { metadata, spec } = this.#workflow;
    const around = node
      ? [undefined, ...within].flatMap((outer) => this.#held.get(this.#holderOf(outer)) ?? [])
      : [];
    const own = locks.find(({ id, limit }) => limit === undefined && around.some((lock) => lock.id === id));
    if (own !== undefined) {
      throw new BelayError(
        'InvalidWorkflow',
        `it would wait for ever for ${own.id}, which the workflow or a template around it holds`,
        {
          remedy: 'Take the mutex in one of the two places.',
        },
      );
    }
    const held = force || this.#stored.has(holder);
    const errand = {
      lock: { holder, locks, held, priority: spec.priority ?? 0, since: metadata.creationTimestamp ?? '' },
    };
    const id = `lock ${holder}`;
    if (held) this.#outbox.ask(id, errand);
    else {
      this.#wanted.set(holder, locks);
      this.#onChange();
      yield* awaitAnswer(this.#outbox, errand, { id, region, onProgress: onWaiting });
      this.#wanted.delete(holder);
    }
    this.#held.set(holder, locks);
    this.#onChange();
  }

  release(node: NodeStatus | undefined): void {
    const holder = this.#holderOf(node);
    if (!this.#held.delete(holder) && !this.#wanted.delete(holder)) return;
    this.#outbox.dismiss(`lock ${holder}`);
    this.#onChange();
  }

  snapshot(): SynchronizationStatus | undefined {
    if (this.#held.size + this.#wanted.size === 0) return undefined;
    const holders = new Map<string, string[]>();
    for (const [holder, locks] of this.#held)
      for (const { id } of locks) holders.set(id, [...(holders.get(id) ?? []), holder]);
    const idsIn = (bids: ReadonlyMap<string, readonly Lock[]>, isSemaphore: boolean): string[] => [
      ...new Set(
        [...bids.values()]
          .flat()
          .flatMap(({ id, limit }) => ((limit !== undefined) === isSemaphore ? id : [])),
      ),
    ];
    const both = <T>(isSemaphore: boolean, entry: (id: string) => T): { holding: T[]; waiting: T[] } => ({
      holding: idsIn(this.#held, isSemaphore).map(entry),
      waiting: idsIn(this.#wanted, isSemaphore).map(entry),
    });
    return {
      mutex: both(false, (id) => ({ mutex: id, holder: holders.get(id)?.[0] })),
      semaphore: both(true, (id) => ({ semaphore: id, holders: holders.get(id) })),
    };
  }

  #holderOf(node: NodeStatus | undefined): string {
    const { namespace, name } = this.#workflow.metadata;
    return [namespace, name, ...(node ? [node.id] : [])].join('/');
  }
}
