import type { JsonObject } from '@belay/core';
import {
  Engine,
  type NodeStatus,
  type PodRequest,
  type Shutdown,
  type Workflow,
  type WorkflowEvent,
  type WorkflowStatus,
} from '../index.ts';
import type { Step } from '../templates/kinds.ts';
import { validWorkflow } from '../workflow.fixture.ts';
import type { Request } from './protocol/requests.ts';
import type { StepResult } from './protocol/step-contract.ts';

const epoch = Date.parse('2024-03-05T15:00:00Z');

/** A `start` effect, with its node's name. Times in a simulation are milliseconds since it began. */
export interface RecordedStart {
  readonly name: string;
  readonly at: number;
  readonly idempotencyKey: string;
  readonly step: Step;
  readonly pod: PodRequest;
}

/** How a step ends, and after how long; and when a daemon is ready. `Infinity` means only when it is cancelled. */
export type Reply = Partial<StepResult> & {
  readonly takes?: number;
  readonly readyAfter?: number;
};

/** What it leaves out is decided by the step's manifest. */
export type Script = (start: RecordedStart) => Reply | undefined;

const replies = new Map<string | undefined, Reply>([
  ['fail', { phase: 'Failed', message: 'it failed' }],
  ['error', { phase: 'Error', message: 'it broke' }],
  ['hang', { takes: Infinity }],
]);

/** A step takes a second and succeeds with its manifest as every output, unless its first word says otherwise. */
function replyTo(step: Step): Reply {
  const { manifest = '', outputs = [] } = step.kind === 'resource' ? step : {};
  const echoed = Object.fromEntries(outputs.map(({ name }) => [name, manifest]));
  return replies.get(manifest.split(' ')[0]) ?? { outputs: echoed };
}

/** An engine in a world with a virtual clock and scripted steps. */
export class Simulation {
  readonly starts: RecordedStart[] = [];
  readonly measured: Extract<Effect, { type: 'measure' }>[] = [];
  readonly cancels: { name: string; at: number; reason: string }[] = [];
  /** What a store would hold if it were told only of the changes. */
  readonly stored = new Map<string, NodeStatus>();
  readonly running = new Map<string, { at: number; event: WorkflowEvent }>();
  /** Every request so far, and the ids of those that are open. */
  readonly requests: Request[] = [];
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
    return this.starts.map(({ step }) => (step.kind === 'resource' ? step.manifest : undefined));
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
    const stopped = new Set(effects.flatMap((effect) => (effect.type === 'cancel' ? effect.node : [])));
    for (const effect of effects) {
      if (effect.type === 'measure') {
        this.measured.push(effect);
        continue;
      }
      if (effect.type === 'ask' || effect.type === 'release') {
        if (effect.type === 'ask') this.#ask(effect.id, effect.request);
        else this.#release(effect.id);
        continue;
      }
      const { node } = effect;
      const [name = ''] = this.namesOf([node]);
      if (effect.type === 'cancel') {
        this.cancels.push({ name, at: this.now, reason: effect.message });
        this.#expect(node, { phase: 'Error', message: 'cancelled' });
        continue;
      }
      if (stopped.has(node) && effect.resumed !== undefined) continue;
      const start = {
        name,
        at: this.now,
        idempotencyKey: effect.idempotencyKey,
        step: effect.step,
        pod: effect.pod,
      };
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
      this.#due.push({ at: this.now, event: { type: 'answer', id, kind: 'lock', answer: undefined } });
      return false;
    });
    return this;
  }

  #release(id: string): void {
    this.open.delete(id);
    this.#queue = this.#queue.filter((waiter) => waiter.id !== id);
    for (const [lock, holder] of this.holders) if (holder === id) this.holders.delete(lock);
  }

  #ask(id: string, request: Request): void {
    this.open.add(id);
    this.requests.push(request);
    const { kind } = request;
    const { name, cacheName, key } = Object(request);
    const answer =
      kind === 'configMapKey' || kind === 'readCache'
        ? this.configMaps.get(`${name ?? cacheName}/${key}`)
        : undefined;
    if (kind !== 'lock') this.#due.push({ at: this.now, event: { type: 'answer', id, kind, answer } });
    else if (request.held) for (const lock of request.locks) this.holders.set(lock.id, id);
    else this.#queue.push({ id, locks: request.locks.map((lock) => lock.id) });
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
