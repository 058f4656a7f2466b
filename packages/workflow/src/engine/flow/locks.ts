import { BelayError } from '@belay/core';
import type { Lock } from '../../spec/locks.ts';
import type { Workflow } from '../../spec/schema.ts';
import { heldLocksIn } from '../../status/locks.ts';
import type { NodeStatus, SynchronizationStatus } from '../../status/types.ts';
import type { CancelScope } from '../coroutines/cancel-scope.ts';
import type { Routine } from '../coroutines/scheduler.ts';
import { askAndHold } from '../protocol/ask.ts';
import type { Outbox } from '../protocol/outbox.ts';

export interface LockAcquisition {
  readonly locks: readonly Lock[];
  /** Without a node, the holder is the workflow itself. */
  readonly node?: NodeStatus;
  /** The Steps and DAG nodes that enclose the node. */
  readonly boundaries?: readonly NodeStatus[];
  readonly cancelScope: CancelScope;
  /** Takes the locks without waiting, for a holder that is running already. */
  readonly force?: boolean;
  readonly onWaiting: (message: string) => void;
}

/** The mutexes and semaphores that one workflow holds and waits for. The runtime decides who gets a lock. */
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
    this.#stored = heldLocksIn(stored);
    this.#outbox = outbox;
    this.#onChange = onChange;
  }

  wasHeld(node: NodeStatus): boolean {
    return this.#stored.has(this.#holderOf(node));
  }

  /** The locks of these nodes, and those of the workflow itself. */
  heldBy(nodes: readonly NodeStatus[]): Lock[] {
    return [undefined, ...nodes].flatMap((node) => this.#held.get(this.#holderOf(node)) ?? []);
  }

  /** Takes all of the locks at once. `release` has to follow, even if this throws. */
  *acquire({ locks, node, boundaries = [], force = false, ...waiting }: LockAcquisition): Routine<void> {
    if (locks.length === 0) return;
    const holder = this.#holderOf(node);
    const { metadata, spec } = this.#workflow;
    const outerLocks = node ? this.heldBy(boundaries) : [];
    const own = locks.find(
      ({ id, limit }) => limit === undefined && outerLocks.some((lock) => lock.id === id),
    );
    if (own !== undefined) {
      const reason = `it would wait for ever for ${own.id}, which the workflow or a template around it holds`;
      throw new BelayError('InvalidWorkflow', reason, { remedy: 'Take the mutex in one of the two places.' });
    }
    const held = force || this.#stored.has(holder);
    const rank = { priority: spec.priority ?? 0, since: metadata.creationTimestamp ?? '' };
    const request = { kind: 'lock', holder, locks, held, ...rank } as const;
    const id = `lock ${holder}`;
    if (held) this.#outbox.ask(id, request);
    else {
      this.#wanted.set(holder, locks);
      this.#onChange();
      yield* askAndHold(this.#outbox, request, { ...waiting, id });
      this.#wanted.delete(holder);
    }
    this.#held.set(holder, locks);
    this.#onChange();
  }

  release(node: NodeStatus | undefined): void {
    const holder = this.#holderOf(node);
    if (!this.#held.delete(holder) && !this.#wanted.delete(holder)) return;
    this.#outbox.release(`lock ${holder}`);
    this.#onChange();
  }

  snapshot(): SynchronizationStatus | undefined {
    if (this.#held.size + this.#wanted.size === 0) return undefined;
    const holders = new Map<string, string[]>();
    for (const [holder, locks] of this.#held)
      for (const { id } of locks) holders.set(id, [...(holders.get(id) ?? []), holder]);
    const idsIn = (byHolder: ReadonlyMap<string, readonly Lock[]>, isSemaphore: boolean): string[] => [
      ...new Set(
        [...byHolder.values()]
          .flat()
          .flatMap(({ id, limit }) => ((limit !== undefined) === isSemaphore ? id : [])),
      ),
    ];
    const listsOf = <T>(isSemaphore: boolean, entry: (id: string) => T): { holding: T[]; waiting: T[] } => ({
      holding: idsIn(this.#held, isSemaphore).map(entry),
      waiting: idsIn(this.#wanted, isSemaphore).map(entry),
    });
    return {
      mutex: listsOf(false, (id) => ({ mutex: id, holder: holders.get(id)?.[0] })),
      semaphore: listsOf(true, (id) => ({ semaphore: id, holders: holders.get(id) })),
    };
  }

  #holderOf(node: NodeStatus | undefined): string {
    const { namespace, name } = this.#workflow.metadata;
    return [namespace, name, ...(node ? [node.id] : [])].join('/');
  }
}
