// Who holds and who awaits each lock, as the statuses of workflows record it. Pure.
import {
  byCodePoint,
  listAt,
  numberAt,
  objectAt,
  textAt,
  type JsonObject,
  type KubeObject,
} from '@belay/core';
import { heldLocksIn, readStatus } from '@belay/workflow';

/** A workflow or one of its steps; or a pod that has outlived its workflow. */
export interface LockUser {
  readonly namespace: string;
  readonly workflow?: string | undefined;
  readonly uid?: string | undefined;
  readonly nodeId?: string | undefined;
  readonly step?: string | undefined;
  /** The steps that this one is inside, outermost first, without the workflow's own. */
  readonly callers?: string[] | undefined;
  readonly pod?: string | undefined;
  readonly priority?: number | undefined;
  /** When the workflow was created, by which waiters of one priority are ordered. */
  readonly createdAt?: string | undefined;
  /** When the step, or else the workflow, began. */
  readonly startedAt?: string | undefined;
}

export interface LockUse {
  /** `NAMESPACE/Mutex/NAME` or `NAMESPACE/ConfigMap/NAME/KEY`. */
  readonly id: string;
  readonly isHolding: boolean;
  readonly user: LockUser;
}

export interface LockUsage {
  readonly id: string;
  readonly holders: readonly LockUser[];
  /** In the controller's order: by priority, then by the workflow's age, then by arrival. */
  readonly waiters: readonly LockUser[];
}

/** The workflow's nodes have been decompressed. */
export function lockUsesOf(workflow: KubeObject): LockUse[] {
  const { namespace = '', name, uid, creationTimestamp } = workflow.metadata;
  const { phase, synchronization, nodes, startedAt, storedWorkflowTemplateSpec } =
    objectAt(workflow, 'status') ?? {};
  // A workflow that has been reset for a retry holds nothing.
  if (phase !== 'Pending' && phase !== 'Running') return [];
  const own = `${namespace}/${name}`;
  const priority = numberAt(workflow, 'spec', 'priority') ?? numberAt(storedWorkflowTemplateSpec, 'priority');
  const userOf = (nodeId?: string): LockUser => {
    const node = nodeId === undefined ? undefined : objectAt(nodes, nodeId);
    return {
      namespace,
      workflow: name,
      uid,
      nodeId,
      step: textAt(node, 'displayName') ?? nodeId,
      callers: node && callersOf(node, objectAt(nodes), name),
      priority,
      createdAt: creationTimestamp ?? undefined,
      startedAt: textAt(node, 'startedAt') ?? textAt(startedAt) ?? creationTimestamp ?? undefined,
    };
  };

  const held = heldLocksIn(readStatus({ synchronization }).status?.synchronization);
  // As in the controller, a status that was copied from another workflow holds none of that one's locks.
  const holding = [...held].flatMap(([holder, ids]) => {
    if (holder !== own && !holder.startsWith(`${own}/`)) return [];
    return ids.map((id) => ({
      id,
      isHolding: true,
      user: userOf(holder.slice(own.length + 1) || undefined),
    }));
  });
  // A step that has its locks stays marked while it waits for `parallelism`.
  const blocked = Object.entries(objectAt(nodes) ?? {}).flatMap(([nodeId, value]) => {
    const node = objectAt(value);
    return node?.synchronizationStatus && !held.has(`${own}/${nodeId}`) ? { nodeId, node } : [];
  });
  const awaited = ['mutex', 'semaphore'].flatMap((kind) =>
    listAt(synchronization, kind, 'waiting').flatMap((entry) => textAt(entry, kind) ?? []),
  );
  const waiting = awaited.flatMap((id) => {
    const steps = blocked.filter(({ node }) => namesLock(node, id)).map(({ nodeId }) => userOf(nodeId));
    return (steps.length > 0 ? steps : [userOf()]).map((user) => ({ id, isHolding: false, user }));
  });
  return [...holding, ...waiting];
}

function callersOf(node: JsonObject, nodes: JsonObject | undefined, workflow: string | undefined): string[] {
  const chain = new Set([node]);
  for (const inner of chain) {
    const outer = objectAt(nodes, textAt(inner, 'boundaryID') ?? '');
    if (outer && outer.name !== workflow) chain.add(outer);
  }
  return [...chain]
    .slice(1)
    .toReversed()
    .flatMap((each) => textAt(each, 'displayName') ?? []);
}

/** Of a step's locks, its node records the first, and the one that is full. For any other, only the workflow is known. */
function namesLock(node: JsonObject, id: string): boolean {
  return (
    textAt(node, 'synchronizationStatus', 'waiting') === id ||
    textAt(node, 'message') === `Waiting for ${id} lock`
  );
}

/** The locks with the most waiters first. */
export function usageOf(uses: readonly LockUse[]): LockUsage[] {
  const locks = new Map<string, { id: string; holders: LockUser[]; waiters: LockUser[] }>();
  for (const { id, isHolding, user } of uses.toSorted((a, b) => inTurn(a.user, b.user))) {
    const lock = locks.get(id) ?? { id, holders: [], waiters: [] };
    locks.set(id, lock);
    (isHolding ? lock.holders : lock.waiters).push(user);
  }
  return [...locks.values()].sort((a, b) => b.waiters.length - a.waiters.length || byCodePoint(a.id, b.id));
}

function inTurn(a: LockUser, b: LockUser): number {
  return (
    (b.priority ?? 0) - (a.priority ?? 0) ||
    byCodePoint(a.createdAt ?? '', b.createdAt ?? '') ||
    byCodePoint(a.startedAt ?? '', b.startedAt ?? '')
  );
}

export interface LockName {
  readonly namespace: string;
  /** Of a mutex, or of a semaphore's ConfigMap. */
  readonly name: string;
  /** Only a semaphore has one. */
  readonly key?: string | undefined;
}

export function parseLockId(id: string): LockName {
  const [namespace = '', kind, ...rest] = id.split('/');
  if (kind !== 'ConfigMap') return { namespace, name: rest.join('/') };
  return { namespace, name: rest[0] ?? '', key: rest.slice(1).join('/') };
}
