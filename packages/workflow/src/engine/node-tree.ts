import { timestamp } from '../spec/globals.ts';
import type { Reference } from '../spec/library.ts';
import { isFinished, type NodePhase, type NodeStatus, type Outputs } from '../status.ts';
import { nodeHash } from './node-id.ts';

/** Where a node goes in the tree. */
export interface Place {
  readonly name: string;
  readonly boundary: NodeStatus | undefined;
  /** Where the template that holds it looks names up. */
  readonly home: string;
  /** The nodes that will list it as a child. Asked for only when the node is made. */
  readonly after: () => readonly NodeStatus[];
  readonly flag?: NodeStatus['nodeFlag'];
}

/** How a node names its template. An inline one has no name. */
export type Origin = Pick<NodeStatus, 'templateName' | 'templateRef'>;

export function originOf({ template, templateRef }: Reference): Origin {
  return templateRef ? { templateRef } : { templateName: template };
}

export type NewNode = Origin &
  Pick<NodeStatus, 'type' | 'inputs'> & {
    readonly displayName?: string | undefined;
  };

export interface Outcome {
  readonly phase: NodePhase;
  readonly message?: string | undefined;
  readonly outputs?: Outputs | undefined;
  readonly outboundNodes?: string[] | undefined;
  readonly host?: string | undefined;
}

/** `status.nodes`, indexed by name. Every change to a node goes through here, so none can go unreported. */
export class NodeTree {
  readonly #workflow: string;
  readonly #clock: { readonly now: number };
  readonly #byId = new Map<string, NodeStatus>();
  readonly #byName = new Map<string, NodeStatus>();
  readonly #exactTimes = new Map<NodeStatus, { startedAt?: number; finishedAt?: number }>();
  readonly #awaited = new Map<string, (node: NodeStatus) => void>();
  #changed = new Set<NodeStatus>();
  #leaves = 0;
  #leavesDone = 0;

  constructor(workflow: string, stored: readonly NodeStatus[], clock: { readonly now: number }) {
    this.#workflow = workflow;
    this.#clock = clock;
    // `argo resubmit --memoized` drops nodes that stay listed, and would be listed twice once made again.
    const ids = new Set(stored.map(({ id }) => id));
    for (const node of stored) this.#add({ ...node, children: node.children?.filter((id) => ids.has(id)) });
  }

  get size(): number {
    return this.#byId.size;
  }

  /** `done/total` over the nodes that do work themselves. */
  get progress(): string {
    return `${this.#leavesDone}/${this.#leaves}`;
  }

  named(name: string): NodeStatus | undefined {
    return this.#byName.get(name);
  }

  all(): IterableIterator<NodeStatus> {
    return this.#byId.values();
  }

  byId(id: string | undefined): NodeStatus | undefined {
    return this.#byId.get(id ?? '');
  }

  /** Argo's clients work this out for themselves, since it is not stored. */
  podName(name: string, template: string | undefined): string {
    if (name === this.#workflow) return name;
    const hash = (this.named(name)?.id ?? this.#idFor(name)).slice(this.#workflow.length);
    return [this.#workflow, template].filter(Boolean).join('-').slice(0, 242).toLowerCase() + hash;
  }

  isInExitHandler({ name }: NodeStatus): boolean {
    return /^\.onExit($|[.[(])/.test(name.slice(this.#workflow.length));
  }

  /** The node at a place, which is made if it is not there yet. */
  ensure(place: Place, { displayName, ...fields }: NewNode): NodeStatus {
    const existing = this.named(place.name);
    if (existing !== undefined) return this.#revive(existing);
    const { name, boundary } = place;
    const predecessors = place.after();
    const node: NodeStatus = {
      id: this.#idFor(name),
      name,
      displayName:
        displayName ?? (boundary ? name.slice(boundary.name.length).replace(/^(\[\d+\])?\./, '') : name),
      ...fields,
      templateScope: place.home,
      boundaryID: boundary?.id,
      nodeFlag: place.flag,
      phase: acts(fields) ? 'Pending' : 'Running',
      startedAt: timestamp(this.#clock.now),
      progress: isLeaf(fields) ? '0/1' : undefined,
    };
    this.#add(node);
    this.#exactTimes.set(node, { startedAt: this.#clock.now });
    for (const predecessor of predecessors) {
      (predecessor.children ??= []).push(node.id);
      this.#changed.add(predecessor);
    }
    this.#changed.add(node);
    this.#awaited.get(name)?.(node);
    return node;
  }

  /** Calls `listener` once there is a node of this name. Returns the way to stop waiting. */
  whenMade(name: string, listener: (node: NodeStatus) => void): () => void {
    const existing = this.named(name);
    if (existing === undefined) this.#awaited.set(name, listener);
    else listener(existing);
    return () => this.#awaited.delete(name);
  }

  /** The Steps and DAG nodes that enclose it, innermost first. */
  around(node: NodeStatus): NodeStatus[] {
    const boundary = this.byId(node.boundaryID);
    return boundary ? [boundary, ...this.around(boundary)] : [];
  }

  /** Keeps it Pending while it waits for a lock. */
  holdBack(node: NodeStatus, lock: string): void {
    this.#update(node, { phase: 'Pending', synchronizationStatus: { waiting: lock } });
  }

  /** Its time starts now. */
  admit(node: NodeStatus): void {
    const startedAt = this.#clock.now;
    this.#exactTimes.set(node, { startedAt });
    const phase = acts(node) ? 'Pending' : 'Running';
    this.#update(node, {
      phase,
      startedAt: timestamp(startedAt),
      message: undefined,
      synchronizationStatus: undefined,
    });
  }

  ready(node: NodeStatus, podIP: string): void {
    if (node.podIP !== podIP) this.#update(node, { podIP, daemoned: true });
  }

  /** Whether it, or any attempt at it, is a daemon that got ready. */
  wasReady(node: NodeStatus): boolean {
    const attempts =
      node.type === 'Retry'
        ? this.#lookUp(node.children).filter(({ nodeFlag }) => nodeFlag?.retried)
        : [node];
    return attempts.some(({ podIP }) => podIP !== undefined);
  }

  say(node: NodeStatus, message: string | undefined): void {
    if (node.message !== message) this.#update(node, { message });
  }

  begin(node: NodeStatus, host = node.hostNodeName): void {
    if (node.phase !== 'Running' || node.hostNodeName !== host)
      this.#update(node, { phase: 'Running', hostNodeName: host });
  }

  /** Puts outputs on a node that someone else may finish. */
  promise(node: NodeStatus, outputs: Outputs | undefined): void {
    if (outputs === undefined || node.outputs?.parameters !== undefined) return;
    node.outputs = outputs;
    this.#changed.add(node);
  }

  finish(node: NodeStatus, { phase, message, outputs, outboundNodes, host }: Outcome): NodeStatus {
    if (isFinished(node)) return node;
    if (host !== undefined) node.hostNodeName = host;
    delete node.daemoned;
    delete node.synchronizationStatus;
    Object.assign(node, { phase, message, outputs, outboundNodes, finishedAt: timestamp(this.#clock.now) });
    if (isLeaf(node) && phase === 'Succeeded') {
      node.progress = '1/1';
      this.#leavesDone++;
    }
    this.#exactTimes.set(node, { ...this.#exactTimes.get(node), finishedAt: this.#clock.now });
    this.#changed.add(node);
    return node;
  }

  timeOf(node: NodeStatus, moment: 'startedAt' | 'finishedAt'): number {
    return this.#exactTimes.get(node)?.[moment] ?? storedTime(node[moment], this.#clock.now);
  }

  /** The nodes that list whatever follows `node`. */
  ends(node: NodeStatus): NodeStatus[] {
    const next = (): NodeStatus[] =>
      this.#lookUp(node.children).filter(({ name }) => !name.startsWith(`${node.name}.hooks.`));
    if (node.type === 'Retry') return [next().at(-1) ?? node];
    const items = (): NodeStatus[] => next().filter(({ name }) => name.startsWith(`${node.name}(`));
    const ends = (node.type === 'TaskGroup' ? items() : this.#lookUp(node.outboundNodes)).flatMap((end) =>
      this.ends(end),
    );
    return ends.length > 0 ? ends : [node];
  }

  /** The node whose id, times and outputs stand for `node`: its last attempt, if it is a Retry. */
  lastAttempt(node: NodeStatus): NodeStatus {
    if (node.type !== 'Retry') return node;
    return this.#lookUp(node.children).findLast(({ nodeFlag }) => nodeFlag?.retried) ?? node;
  }

  /** The nodes changed since the last call. They are the tree's own, and go on changing. */
  takeChanged(): NodeStatus[] {
    const changed = [...this.#changed];
    this.#changed = new Set();
    return changed;
  }

  snapshot(): Record<string, NodeStatus> {
    return Object.fromEntries([...this.#byId].map(([id, node]) => [id, copyOf(node)]));
  }

  /** `argo resubmit --memoized` leaves what is yet to run Pending, with no start. */
  #revive(node: NodeStatus): NodeStatus {
    if (
      node.phase !== 'Pending' ||
      node.synchronizationStatus ||
      (acts(node) && node.startedAt !== undefined)
    )
      return node;
    Object.assign(node, {
      phase: acts(node) ? 'Pending' : 'Running',
      startedAt: timestamp(this.#clock.now),
      finishedAt: undefined,
    });
    this.#changed.add(node);
    return node;
  }

  #update(node: NodeStatus, fields: Partial<NodeStatus>): void {
    this.#changed.add(Object.assign(node, fields));
  }

  #add(node: NodeStatus): void {
    this.#byId.set(node.id, node);
    this.#byName.set(node.name, node);
    if (!isLeaf(node)) return;
    this.#leaves++;
    if (node.phase === 'Succeeded') this.#leavesDone++;
  }

  #lookUp(ids: readonly string[] = []): NodeStatus[] {
    return ids.flatMap((id) => this.#byId.get(id) ?? []);
  }

  /** Among thousands of names, two can share a 32-bit hash; the later one takes the next free number. */
  #idFor(name: string): string {
    if (name === this.#workflow) return name;
    let hash = nodeHash(name);
    while (this.#byId.has(`${this.#workflow}-${hash}`)) hash++;
    return `${this.#workflow}-${hash}`;
  }
}

/** A stored time has lost its fraction. Taking the end of its second means that no timer rings early. */
export function storedTime(text: string | undefined, now: number): number {
  return Math.min(Date.parse(text ?? '') + 999 || now, now);
}

/** Whether someone outside the engine carries it out. */
export function acts({ type }: Pick<NodeStatus, 'type'>): boolean {
  return type === 'Pod' || type === 'Plugin' || type === 'HTTP';
}

function isLeaf(node: Pick<NodeStatus, 'type'>): boolean {
  return acts(node) || node.type === 'Suspend';
}

function copyOf(node: NodeStatus): NodeStatus {
  return { ...node, children: node.children?.slice() };
}
