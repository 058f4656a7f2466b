// Drives the engine on a virtual clock, with stubs in place of steps.
import {
  BelayError,
  describeProblem,
  formatDuration,
  isError,
  objectAt,
  type FieldPath,
  type Problem,
} from '@belay/core';
import TinyQueue from 'tinyqueue';
import { withSuspendNodesSet, type NodeChange } from '../edits/suspend.ts';
import { Engine } from '../engine/engine.ts';
import { isUndo } from '../engine/lifecycle/on-stop.ts';
import type { Effect, Start } from '../engine/protocol/effects.ts';
import type { Shutdown, WorkflowEvent } from '../engine/protocol/events.ts';
import type { Workflow } from '../spec/schema.ts';
import { readStatus } from '../status/read.ts';
import { isFinished, type NodeStatus, type WorkflowStatus } from '../status/types.ts';
import type { Step } from '../templates/kinds.ts';
import type { Timeline } from './awaited-object.ts';
import { listed, TestAborted } from './failure.ts';
import { NodeRecords, type NodeRecord } from './node-records.ts';
import { durationOf } from './read-suite.ts';
import { Requests, type RequestSources } from './requests.ts';
import { templateNameOf } from './step-path.ts';
import { checkFields, timelineOf, type StubbedStep } from './stubbed-step.ts';
import type { StubTable } from './stubs.ts';

export interface VirtualRuntime extends RequestSources {
  readonly stubs: StubTable;
  /** The problems that the runtime would find with a step before it acted. */
  readonly validate: (step: Step) => readonly Problem[] | Promise<readonly Problem[]>;
  /** These steps end only when nothing else is left to end. */
  readonly isSlow?: ((record: NodeRecord) => boolean) | undefined;
}

/** A person's answer to a Suspend node. */
interface Approval {
  readonly type: 'approval';
  readonly node: string;
  readonly change: NodeChange;
  readonly at: FieldPath;
}

interface Due {
  readonly at: number;
  readonly order: number;
  readonly event: WorkflowEvent | Approval;
}

const tick = { type: 'tick' } as const;
const maxYears = 100;
/** The engine is interrupted after this much work, so that a recursion is seen before it fills the memory. */
const sliceSize = 2000;

export class VirtualRun {
  readonly records: NodeRecords;
  readonly #runtime: VirtualRuntime;
  readonly #requests: Requests;
  readonly #queue = new TinyQueue<Due>([], (a, b) => a.at - b.at || a.order - b.order);
  /** The ids of the steps and Suspend nodes that have been given their stubs, and have not ended. */
  readonly #running = new Set<string>();
  readonly #slow: Due[] = [];
  readonly #startedAt: number;
  #workflow: Workflow;
  #engine: Engine;
  #now: number;
  #wakeAt: number | undefined;
  #posted = 0;

  constructor(workflow: Workflow, runtime: VirtualRuntime, now: number) {
    this.#workflow = workflow;
    this.#runtime = runtime;
    this.#startedAt = this.#now = this.#wakeAt = now;
    this.#engine = new Engine(workflow, {}, now);
    this.#requests = new Requests(runtime, (event) => this.#post(event));
    this.records = new NodeRecords(workflow, runtime.at);
  }

  get status(): WorkflowStatus {
    return this.#engine.snapshot().status;
  }

  /** The shutdowns whose time has not come. */
  get shutdownsLeft(): Shutdown[] {
    return this.#queue.data.flatMap(({ event }) => (event.type === 'shutdown' ? event.strategy : []));
  }

  shutDown(strategy: Shutdown, after: number): void {
    this.#post({ type: 'shutdown', strategy }, after);
  }

  /** Rejects with `TestAborted` if the workflow cannot get to its end. */
  async finish(): Promise<void> {
    while (!this.#engine.finished) {
      const event = this.#advance();
      if (event.type === 'approval') this.#approve(event);
      else {
        if (event.type === 'shutdown') this.#storeShutdown(event.strategy);
        if (event.type === 'finished') this.#running.delete(event.node);
        for (const effect of this.#apply(event)) await this.#carryOut(effect);
        this.#requests.grantLocks();
      }
    }
  }

  /** Moves the clock to the next event, and returns it. */
  #advance(): Due['event'] {
    let due = this.#queue.peek();
    for (; due && this.#isStale(due); due = this.#queue.peek()) this.#queue.pop();
    const slow = due === undefined && this.#wakeAt !== this.#now ? this.#slow.shift() : undefined;
    if (slow) {
      this.#queue.push(slow);
      return this.#advance();
    }
    const at = Math.min(due?.at ?? Infinity, this.#wakeAt ?? Infinity);
    if (at - this.#startedAt > maxYears * 365 * 86_400_000) throw this.#stuck(at);
    this.#now = Math.max(at, this.#now);
    return at === this.#wakeAt ? tick : (this.#queue.pop()?.event ?? tick);
  }

  #isStale({ event }: Due): boolean {
    return 'node' in event && !this.#running.has(event.node);
  }

  #apply(event: WorkflowEvent): Effect[] {
    const effects: Effect[] = [];
    for (let next = event, settled = false; !settled; next = tick) {
      let work = 0;
      const transition = this.#engine.apply(next, this.#now, () => work++ < sliceSize);
      ({ settled, wakeAt: this.#wakeAt } = transition);
      for (const record of this.records.update(transition.changed)) this.#watchSuspend(record);
      for (const effect of transition.effects) effects.push(effect);
    }
    return effects;
  }

  #carryOut(effect: Effect): Promise<void> | void {
    if (effect.type === 'ask') return this.#requests.ask(effect.id, effect.request);
    if (effect.type === 'release') this.#requests.release(effect.id);
    else if (effect.type === 'cancel')
      this.#post({ type: 'finished', node: effect.node, phase: 'Error', message: effect.message });
    // A new engine asks to start the steps that are running already.
    else if (effect.type === 'start' && !this.#running.has(effect.node)) return this.#start(effect);
    return undefined;
  }

  async #start(start: Start): Promise<void> {
    const { node, step } = start;
    const record = this.records.get(node);
    this.records.noteStart(record, step);
    this.#running.add(node);
    const stubbed = isUndo(record.node) ? undefined : (this.#stubFor(record) ?? this.#unstubbed(record));
    const errors = (await this.#runtime.validate(step)).filter(isError);
    const message = errors.map((error) => describeProblem(error)).join('; ');
    const {
      progress = [],
      readyAfter,
      end,
    }: Timeline = stubbed && !message
      ? await timelineOf(start, stubbed)
      : { end: { after: 0, result: message ? { phase: 'Failed', message } : { phase: 'Succeeded' } } };
    if (end?.after !== 0) this.#post({ type: 'running', node });
    for (const { after, message: text } of progress)
      this.#post({ type: 'progress', node, message: text }, after);
    if (readyAfter !== undefined) this.#post({ type: 'running', node, ip: '192.0.2.1' }, readyAfter);
    if (end) this.#post({ ...end.result, type: 'finished', node }, end.after);
  }

  #stubFor(record: NodeRecord): StubbedStep | undefined {
    const found = this.#runtime.stubs.take(record);
    const { namespace = '' } = this.#workflow.metadata;
    return found && { ...found, name: record.name, namespace, now: this.#now };
  }

  #unstubbed({ node, path, name }: NodeRecord): never {
    const { templateRef } = node;
    const template = templateRef ? `${templateRef.name}/${templateRef.template}` : templateNameOf(node);
    const selectors = `'step: ${path.at(-1)?.name}'${template ? ` or 'template: ${template}'` : ''}`;
    const message = `the step ${name} has no stub. Add one with ${selectors}.`;
    throw new TestAborted({ path: this.#runtime.at, message });
  }

  /** A Suspend node with a duration needs no stub. */
  #watchSuspend(record: NodeRecord): void {
    const { id, type, phase } = record.node;
    if (type !== 'Suspend') return;
    if (isFinished(record.node)) this.#running.delete(id);
    if (phase !== 'Running' || this.#running.has(id)) return;
    this.#running.add(id);
    const stubbed = this.#stubFor(record);
    if (stubbed === undefined) {
      if (!this.records.templateOf(record, () => this.status)?.suspend?.duration) this.#unstubbed(record);
      return;
    }
    checkFields('suspend', stubbed);
    const { takes, phase: ending = 'Succeeded', message, outputs } = stubbed.outcome;
    const change = { phase: ending, message, outputs };
    this.#post({ type: 'approval', node: id, change, at: stubbed.at }, durationOf(takes));
  }

  /** As under the controller: the stored status is edited, and a new engine carries on from it. */
  #approve(first: Approval): void {
    const { annotations, status } = this.#engine.snapshot();
    const nodes = { ...status.nodes };
    let { outputs } = status;
    for (let approval: Approval | undefined = first; approval; approval = this.#takeApprovalDueNow()) {
      const edited = this.#edited(
        { nodes: { [approval.node]: this.records.get(approval.node).node }, outputs },
        approval,
      );
      Object.assign(nodes, edited.nodes);
      ({ outputs } = edited);
      this.records.update(Object.values(edited.nodes ?? {}));
      this.#running.delete(approval.node);
    }
    const { metadata } = this.#workflow;
    this.#workflow = {
      ...this.#workflow,
      metadata: { ...metadata, annotations: { ...metadata.annotations, ...annotations } },
    };
    this.#engine = new Engine(this.#workflow, { ...status, nodes, outputs }, this.#now);
    this.#wakeAt = this.#now;
  }

  #takeApprovalDueNow(): Approval | undefined {
    const due = this.#queue.peek();
    if (due?.at !== this.#now || due.event.type !== 'approval' || this.#isStale(due)) return undefined;
    this.#queue.pop();
    return due.event;
  }

  #edited(
    status: { nodes: Record<string, NodeStatus>; outputs: WorkflowStatus['outputs'] },
    { change, at }: Approval,
  ): WorkflowStatus {
    try {
      const edited = withSuspendNodesSet({ status }, '', change, this.#now);
      return readStatus(objectAt(edited, 'status') ?? {}).status ?? {};
    } catch (thrown) {
      throw new TestAborted({ path: at, message: BelayError.from(thrown).message });
    }
  }

  #storeShutdown(strategy: Shutdown): void {
    const { spec } = this.#workflow;
    if (spec.shutdown !== 'Terminate')
      this.#workflow = { ...this.#workflow, spec: { ...spec, shutdown: strategy } };
  }

  #post(event: Due['event'], after = 0): void {
    if (after === Infinity) return;
    const isEnd = event.type === 'finished' || event.type === 'approval';
    const isSlow = isEnd && this.#runtime.isSlow?.(this.records.get(event.node));
    (isSlow ? this.#slow : this.#queue).push({ at: this.#now + after, order: this.#posted++, event });
  }

  #stuck(next: number): TestAborted {
    const waiting = this.records.all
      .filter(
        ({ node }) => !isFinished(node) && !node.daemoned && (this.#running.has(node.id) || node.message),
      )
      .map(({ node, name }) => `${name}${node.message ? ` (${node.message})` : ''}`);
    const span = next === Infinity ? 'for ever' : `for more than ${maxYears} years`;
    const where = listed(waiting) || `its start (${this.status.message})`;
    const message = `after ${formatDuration(this.#now - this.#startedAt)}, the workflow would wait ${span} at ${where}`;
    return new TestAborted({ path: this.#runtime.at, message });
  }
}
