import type { JsonObject } from '@belay/core';
import {
  Engine,
  type ContainerStep,
  type Errand,
  type HelmStep,
  type HttpStep,
  type NodeStatus,
  type PodRequest,
  type ResourceStep,
  type Shutdown,
  type StepFinished,
  type UndoStep,
  type Workflow,
  type WorkflowEvent,
  type WorkflowStatus,
} from '../index.ts';
import { validWorkflow } from '../workflow.fixture.ts';

const epoch = Date.parse('2024-03-05T15:00:00Z');

/** A `start` effect, with its node's name. Times in a simulation are milliseconds since it began. */
export interface Start {
  readonly name: string;
  readonly at: number;
  readonly mark: string;
  readonly step: Partial<ResourceStep & HelmStep & HttpStep & ContainerStep & UndoStep>;
  readonly pod: PodRequest;
}

/** How a step ends, and after how long; and when a daemon is ready. `Infinity` means only when it is cancelled. */
export type Reply = Partial<Omit<StepFinished, 'type' | 'node'>> & {
  readonly takes?: number;
  readonly readyAfter?: number;
};

/** What it leaves out is decided by the step's manifest. */
export type Script = (start: Start) => Reply | undefined;

const replies = new Map<string | undefined, Reply>([
  ['fail', { phase: 'Failed', message: 'it failed' }],
  ['error', { phase: 'Error', message: 'it broke' }],
  ['hang', { takes: Infinity }],
]);

/** A step takes a second and succeeds with its manifest as every output, unless its first word says otherwise. */
function replyTo({ manifest = '', outputs = [] }: Start['step']): Reply {
  const echoed = Object.fromEntries(outputs.map(({ name }) => [name, manifest]));
  return replies.get(manifest.split(' ')[0]) ?? { outputs: echoed };
}

/** An engine in a world with a virtual clock and scripted steps. */
export class Simulation {
  readonly starts: Start[] = [];
  readonly cancels: { name: string; at: number; reason: string }[] = [];
  /** What a store would hold if it were told only of the changes. */
  readonly stored = new Map<string, NodeStatus>();
  readonly running = new Map<string, { at: number; event: StepFinished }>();
  /** Every errand so far, and the ids of those that are open. */
  readonly errands: Errand[] = [];
  readonly open = new Set<string>();
  /** Keys of ConfigMaps, as `name/key`. */
  readonly configMaps = new Map<string, string>();
  /** Holders of locks. Each lock has room for one, and goes to whoever asked first. */
  readonly holders = new Map<string, string>();
  #queue: { id: string; locks: string[] }[] = [];
  #due: { at: number; event: WorkflowEvent }[] = [];
  /** What the engine has been told, and when. */
  readonly #history: [WorkflowEvent, number][] = [];
  now = 0;
  engine: Engine;
  #workflow: Workflow;
  readonly #script: Script;
  #wakeAt: number | undefined = 0;

  constructor(workflow: Workflow, script: Script = () => undefined) {
    this.#workflow = workflow;
    this.#script = script;
    this.engine = new Engine(workflow, {}, epoch);
  }

  get status(): WorkflowStatus {
    return this.engine.snapshot().status;
  }

  get nodes(): NodeStatus[] {
    return Object.values(this.status.nodes ?? {});
  }

  /** The manifests of the steps started so far. */
  get manifests(): (string | undefined)[] {
    return this.starts.map(({ step }) => step.manifest);
  }

  /** `name@second` for each start. */
  get timeline(): string[] {
    return this.starts.map(({ name, at }) => `${name}@${at / 1000}`);
  }

  /** `name type phase -> children` for each node. */
  get tree(): string[] {
    return this.nodes.map(({ name, type, phase, children }) =>
      [name, type, phase, ...(children ? ['->', ...this.namesOf(children)] : [])].join(' '),
    );
  }

  get phases(): Record<string, string> {
    return Object.fromEntries(this.nodes.map(({ name, phase }) => [name, phase]));
  }

  node(name: string): NodeStatus {
    const node = this.nodes.find((candidate) => candidate.name === name);
    if (node === undefined) throw new Error(`there is no node ${name}`);
    return node;
  }

  namesOf(ids: readonly string[] = []): string[] {
    return ids.map((id) => this.stored.get(id)?.name ?? `missing ${id}`);
  }

  send(event: WorkflowEvent): this {
    this.#history.push([event, epoch + this.now]);
    const { changed, effects, wakeAt } = this.engine.apply(event, epoch + this.now);
    this.#wakeAt = wakeAt === undefined ? undefined : wakeAt - epoch;
    for (const node of changed) this.stored.set(node.id, { ...node, children: node.children?.slice() });
    // A step that is taken up only to be stopped does nothing.
    const stopped = new Set(effects.flatMap(({ type, node }) => (type === 'cancel' ? node : [])));
    for (const effect of effects) {
      const { node } = effect;
      if (effect.type === 'ask' || this.open.has(node)) {
        this.#attend(node, effect.type === 'ask' ? effect.errand : undefined);
        continue;
      }
      const [name = ''] = this.namesOf([node]);
      if (effect.type === 'cancel') {
        this.cancels.push({ name, at: this.now, reason: effect.reason });
        this.#expect(node, { phase: 'Error', message: 'cancelled' });
        continue;
      }
      if (stopped.has(node) && effect.resumed !== undefined) continue;
      const start = { name, at: this.now, mark: effect.mark, step: effect.step, pod: effect.pod };
      this.starts.push(start);
      this.#expect(node, { ...replyTo(effect.step), ...this.#script(start) });
    }
    this.grantLocks();
    return this;
  }

  grantLocks(): this {
    this.#queue = this.#queue.filter(({ id, locks }) => {
      if (locks.some((lock) => this.holders.has(lock))) return true;
      for (const lock of locks) this.holders.set(lock, id);
      this.#due.push({ at: this.now, event: { type: 'answer', node: id } });
      return false;
    });
    return this;
  }

  /** Without an errand, it has ended. */
  #attend(id: string, errand: Errand | undefined): void {
    if (errand === undefined) {
      this.open.delete(id);
      this.#queue = this.#queue.filter((waiter) => waiter.id !== id);
      for (const [lock, holder] of this.holders) if (holder === id) this.holders.delete(lock);
      return;
    }
    this.open.add(id);
    this.errands.push(errand);
    const locks = 'lock' in errand ? errand.lock.locks.map((lock) => lock.id) : [];
    const value =
      'configMapKey' in errand
        ? this.configMaps.get(`${errand.configMapKey.name}/${errand.configMapKey.key}`)
        : undefined;
    if (!('lock' in errand)) this.#due.push({ at: this.now, event: { type: 'answer', node: id, value } });
    else if (errand.lock.held) for (const lock of locks) this.holders.set(lock, id);
    else this.#queue.push({ id, locks });
  }

  /** Delivers the next event that is due by `limit`. Returns whether there was one. */
  next(limit = Number.MAX_VALUE): boolean {
    let first: { at: number; event: WorkflowEvent } = {
      at: this.#wakeAt ?? Infinity,
      event: { type: 'tick' },
    };
    for (const due of [...this.#due, ...this.running.values()]) if (due.at < first.at) first = due;
    if (first.at > limit) return false;
    this.now = first.at;
    this.#due = this.#due.filter((due) => due !== first);
    if (first.event.type === 'finished') this.running.delete(first.event.node);
    this.send(first.event);
    return true;
  }

  until(time: number): this {
    while (this.next(time));
    this.now = time;
    return this;
  }

  finish(): this {
    while (this.next());
    if (!this.engine.finished) throw new Error(`the workflow is stuck:\n${this.tree.join('\n')}`);
    return this;
  }

  shutDown(strategy: Shutdown): this {
    this.#workflow = { ...this.#workflow, spec: { ...this.#workflow.spec, shutdown: strategy } };
    return this.send({ type: 'shutdown', strategy });
  }

  /** Swaps the engine for a new one that is told all that the first was. Not after a restart or a shutdown. */
  replay(): this {
    this.engine = new Engine(this.#workflow, {}, epoch);
    for (const [event, at] of this.#history) this.engine.apply(event, at);
    return this;
  }

  /** Another writer changes the spec, which makes a new engine. */
  amend(fields: Partial<Workflow['spec']>): this {
    this.#workflow = { ...this.#workflow, spec: { ...this.#workflow.spec, ...fields } };
    return this.restart();
  }

  /** The process dies with its steps. A new one reads the object as an API server returns it: keys sorted. */
  restart(edit = (status: WorkflowStatus) => status): this {
    const { labels, annotations, status } = JSON.parse(JSON.stringify(this.engine.snapshot()));
    status.nodes = Object.fromEntries(Object.entries(status.nodes).toSorted(([a], [b]) => (a < b ? -1 : 1)));
    const { metadata } = this.#workflow;
    this.#workflow = {
      ...this.#workflow,
      metadata: {
        ...metadata,
        labels: { ...metadata.labels, ...labels },
        annotations: { ...metadata.annotations, ...annotations },
      },
    };
    this.running.clear();
    this.open.clear();
    [this.#due, this.#queue] = [[], []];
    for (const [lock, holder] of this.holders) if (holder.startsWith('lock ')) this.holders.delete(lock);
    this.engine = new Engine(this.#workflow, edit(status), epoch + this.now);
    return this.send({ type: 'tick' });
  }

  #expect(node: string, { takes = 1000, phase = 'Succeeded', readyAfter, ...rest }: Reply): void {
    if (readyAfter !== undefined)
      this.#due.push({ at: this.now + readyAfter, event: { type: 'running', node, ip: '10.0.0.7' } });
    this.running.set(node, { at: this.now + takes, event: { type: 'finished', node, phase, ...rest } });
  }
}

export async function begin(spec: string | JsonObject, script?: Script): Promise<Simulation> {
  return new Simulation(await validWorkflow(spec), script).until(0);
}

export async function simulate(spec: string | JsonObject, script?: Script): Promise<Simulation> {
  return (await begin(spec, script)).finish();
}
