import type { Reference } from '../../spec/template-library.ts';
import { nodeHash } from '../../status/node-id.ts';
import { timestamp } from '../../status/timestamp.ts';
import {
  isFinished,
  isStep,
  type NodePhase,
  type NodeStatus,
  type Outputs,
  type ResourcesDuration,
} from '../../status/types.ts';
import { ResourceTotals } from './resource-totals.ts';

/** Where a node goes in the tree. */
export interface NodePosition {
  readonly name: string;
  readonly boundary: NodeStatus | undefined;
  /** Where the node's `templateName` is looked up. */
  readonly templateScope: string;
  /** The nodes that will list it as a child. Asked for only when the node is made. */
  readonly after: () => readonly NodeStatus[];
  readonly flag?: NodeStatus['nodeFlag'];
}

/** How a node names its template. An inline one has no name. */
export type TemplateOrigin = Pick<NodeStatus, 'templateName' | 'templateRef'>;

export function originOf({ template, templateRef }: Reference): TemplateOrigin {
  return templateRef ? { templateRef } : { templateName: template };
}

export type NewNode = TemplateOrigin &
  Pick<NodeStatus, 'type' | 'inputs'> & {
    readonly displayName?: string | undefined;
  };

export interface NodeOutcome {
  readonly phase: NodePhase;
  readonly message?: string | undefined;
  readonly outputs?: Outputs | undefined;
  readonly outboundNodes?: string[] | undefined;
  readonly host?: string | undefined;
  readonly resourcesDuration?: ResourcesDuration | undefined;
  /** By default, now. */
  readonly finishedAt?: number | undefined;
}

/** Has the last word on how a node ends. */
export interface OutcomeReviser {
  revise(node: NodeStatus, outcome: NodeOutcome): NodeOutcome;
}

/** `status.nodes`, indexed by name. Every change to a node goes through here, so none can go unreported. */
export class NodeTree {
  readonly #workflow: string;
  readonly #clock: { readonly now: number };
  readonly #reviser: OutcomeReviser | undefined;
  readonly #byId = new Map<string, NodeStatus>();
  readonly #byName = new Map<string, NodeStatus>();
  readonly #exactTimes = new Map<NodeStatus, { startedAt?: number; finishedAt?: number }>();
  readonly #awaited = new Map<string, (node: NodeStatus) => void>();
  readonly #resources = new ResourceTotals();
  #changed = new Set<NodeStatus>();
  /** The sum of the leaves' progress. */
  #done = 0;
  #total = 0;

  constructor(
    workflow: string,
    stored: readonly NodeStatus[],
    clock: { readonly now: number },
    reviser?: OutcomeReviser,
  ) {
    this.#workflow = workflow;
    this.#reviser = reviser;
    this.#clock = clock;
    // `argo resubmit --memoized` drops nodes but leaves them in `children`, where they would then be listed twice.
    const ids = new Set(stored.map(({ id }) => id));
    for (const node of stored) this.#add({ ...node, children: node.children?.filter((id) => ids.has(id)) });
    for (const node of stored) if (node.resourcesDuration) this.#resources.add(node, this.boundariesOf(node));
  }

  get size(): number {
    return this.#byId.size;
  }

  /** `done/total` over the nodes that do work themselves. */
  get progress(): string {
    return `${this.#done}/${this.#total}`;
  }

  get resourcesDuration(): ResourcesDuration | undefined {
    return this.#resources.ofWorkflow;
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

  /** A pod's name is not stored, so this must give the name that Argo's clients compute. */
  podName(name: string, template: string | undefined): string {
    if (name === this.#workflow) return name;
    const hash = (this.named(name)?.id ?? this.#idFor(name)).slice(this.#workflow.length);
    return [this.#workflow, template].filter(Boolean).join('-').slice(0, 242).toLowerCase() + hash;
  }

  isInExitHandler({ name }: NodeStatus): boolean {
    return /^\.onExit($|[.[(])/.test(name.slice(this.#workflow.length));
  }

  /** Returns the node at a position, and makes it if there is none yet. */
  ensure(position: NodePosition, { displayName, ...fields }: NewNode): NodeStatus {
    const existing = this.named(position.name);
    if (existing !== undefined) return this.#resetMemoized(existing);
    const { name, boundary } = position;
    const predecessors = position.after();
    const node: NodeStatus = {
      id: this.#idFor(name),
      name,
      displayName:
        displayName ?? (boundary ? name.slice(boundary.name.length).replace(/^(\[\d+\])?\./, '') : name),
      ...fields,
      templateScope: position.templateScope,
      boundaryID: boundary?.id,
      nodeFlag: position.flag,
      phase: isStep(fields) || fields.type === 'Container' ? 'Pending' : 'Running',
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

  /** Calls `listener` once there is a node of this name. Returns a function that removes the listener. */
  whenCreated(name: string, listener: (node: NodeStatus) => void): () => void {
    const existing = this.named(name);
    if (existing === undefined) this.#awaited.set(name, listener);
    else listener(existing);
    return () => this.#awaited.delete(name);
  }

  /** The Steps and DAG nodes that enclose a node, innermost first. */
  boundariesOf(node: NodeStatus): NodeStatus[] {
    const boundary = this.byId(node.boundaryID);
    return boundary ? [boundary, ...this.boundariesOf(boundary)] : [];
  }

  waitForLock(node: NodeStatus, lock: string): void {
    this.#update(node, {
      phase: 'Pending',
      message: node.message ?? `Waiting for ${lock} lock`,
      synchronizationStatus: { waiting: lock },
    });
  }

  /** The node's `startedAt`, and so its timeout, counts from now. */
  lockGranted(node: NodeStatus): void {
    const startedAt = this.#clock.now;
    this.#exactTimes.set(node, { startedAt });
    const phase = isStep(node) ? 'Pending' : 'Running';
    this.#update(node, {
      phase,
      startedAt: timestamp(startedAt),
      message: undefined,
      synchronizationStatus: undefined,
    });
  }

  setDaemonReady(node: NodeStatus, podIP: string): void {
    if (node.podIP !== podIP) this.#update(node, { podIP, daemoned: true });
  }

  /** Whether the node, or any attempt at it, is a daemon that was once ready. */
  wasReady(node: NodeStatus): boolean {
    const attempts =
      node.type === 'Retry'
        ? this.#lookUp(node.children).filter(({ nodeFlag }) => nodeFlag?.retried)
        : [node];
    return attempts.some(({ podIP }) => podIP !== undefined);
  }

  setMessage(node: NodeStatus, message: string | undefined): void {
    if (node.message !== message) this.#update(node, { message });
  }

  setRunning(node: NodeStatus, host = node.hostNodeName): void {
    if (node.phase !== 'Running' || node.hostNodeName !== host)
      this.#update(node, { phase: 'Running', hostNodeName: host });
  }

  setHost(node: NodeStatus, host: string | undefined): void {
    if (host !== undefined && node.hostNodeName !== host) this.#update(node, { hostNodeName: host });
  }

  setProgress(node: NodeStatus, progress: string): void {
    if (node.progress === progress) return;
    this.#count(node, -1);
    this.#update(node, { progress });
    this.#count(node, 1);
  }

  /** The step waits for a new pod, which has no host yet. */
  podRestarted(node: NodeStatus): void {
    this.#update(node, { failedPodRestarts: (node.failedPodRestarts ?? 0) + 1, hostNodeName: undefined });
  }

  setMemoization(node: NodeStatus, memoizationStatus: NodeStatus['memoizationStatus']): void {
    this.#update(node, { memoizationStatus });
  }

  addInputs(node: NodeStatus, added: readonly { name: string; value: string }[]): void {
    if (added.length === 0 || isFinished(node)) return;
    this.#update(node, { inputs: { parameters: [...(node.inputs?.parameters ?? []), ...added] } });
  }

  /** Lists the outputs of a Suspend node, for `argo node set` to fill in. */
  declareOutputs(node: NodeStatus, outputs: Outputs | undefined): void {
    if (outputs === undefined || node.outputs?.parameters !== undefined) return;
    node.outputs = outputs;
    this.#changed.add(node);
  }

  finish(node: NodeStatus, given: NodeOutcome): NodeStatus {
    if (isFinished(node)) return node;
    const outcome = this.#reviser?.revise(node, given) ?? given;
    const {
      phase,
      message,
      outputs,
      outboundNodes,
      host,
      resourcesDuration = this.#resources.of(node),
    } = outcome;
    if (resourcesDuration)
      this.#resources.add(Object.assign(node, { resourcesDuration }), this.boundariesOf(node));
    // A pod's times are by another clock.
    const finishedAt = Math.min(
      Math.max(outcome.finishedAt ?? Infinity, this.timeOf(node, 'startedAt')),
      this.#clock.now,
    );
    if (host !== undefined) node.hostNodeName = host;
    delete node.daemoned;
    delete node.synchronizationStatus;
    this.#count(node, -1);
    Object.assign(node, { phase, message, outputs, outboundNodes, finishedAt: timestamp(finishedAt) });
    this.#count(node, 1);
    if (isLeaf(node) && phase === 'Succeeded') node.progress = progressOf(node).join('/');
    this.#exactTimes.set(node, { ...this.#exactTimes.get(node), finishedAt });
    this.#changed.add(node);
    return node;
  }

  timeOf(node: NodeStatus, moment: 'startedAt' | 'finishedAt'): number {
    return this.#exactTimes.get(node)?.[moment] ?? storedTime(node[moment], this.#clock.now);
  }

  /** The nodes whose `children` list the successors of `node`. */
  outboundOf(node: NodeStatus): NodeStatus[] {
    const next = (): NodeStatus[] =>
      this.#lookUp(node.children).filter(({ name }) => !name.startsWith(`${node.name}.hooks.`));
    if (node.type === 'Retry') return [next().at(-1) ?? node];
    const items = (): NodeStatus[] => next().filter(({ name }) => name.startsWith(`${node.name}(`));
    const outboundOf = (node.type === 'TaskGroup' ? items() : this.#lookUp(node.outboundNodes)).flatMap(
      (end) => this.outboundOf(end),
    );
    return outboundOf.length > 0 ? outboundOf : [node];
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
  #resetMemoized(node: NodeStatus): NodeStatus {
    if (
      node.phase !== 'Pending' ||
      node.synchronizationStatus ||
      ((isStep(node) || node.type === 'Container') && node.startedAt !== undefined)
    )
      return node;
    Object.assign(node, {
      phase: isStep(node) ? 'Pending' : 'Running',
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
    this.#count(node, 1);
  }

  #count(node: NodeStatus, sign: 1 | -1): void {
    if (!isLeaf(node)) return;
    const [done, total] = progressOf(node);
    this.#done += sign * done;
    this.#total += sign * total;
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

function isLeaf(node: Pick<NodeStatus, 'type'>): boolean {
  return isStep(node) || node.type === 'Suspend';
}

/** A leaf that has succeeded has done all that it reported to have. */
function progressOf({ progress = '', phase }: NodeStatus): [done: number, total: number] {
  const [, done = '0', total = '1'] = /^(\d+)\/(\d+)$/.exec(progress) ?? [];
  return [Number(phase === 'Succeeded' ? total : done), Number(total)];
}

function copyOf(node: NodeStatus): NodeStatus {
  return { ...node, children: node.children?.slice() };
}
