import { argo, completedLabel, longestLabel, phaseLabel } from '../names.ts';
import { timestamp } from '../spec/globals.ts';
import { Library } from '../spec/library.ts';
import { claimVolumes } from '../spec/pod.ts';
import type { Workflow } from '../spec/schema.ts';
import type { NodeStatus, WorkflowStatus } from '../status.ts';
import { errorOutcome, type Run } from './call.ts';
import { Globals } from './globals.ts';
import { invoke } from './invoke.ts';
import { deadlineExceeded } from './leaves.ts';
import { lifecycle, type WorkflowOutcome } from './lifecycle.ts';
import { Locks } from './locks.ts';
import { NodeTree, storedTime } from './node-tree.ts';
import { Outbox } from './outbox.ts';
import { dismantle, prepare } from './preparation.ts';
import type { Effect, Shutdown, WorkflowEvent } from './protocol.ts';
import { Region } from './region.ts';
import { Scheduler, type Routine } from './scheduler.ts';
import { Slots } from './slots.ts';

export interface Transition {
  /** False when the effort ran out. Send only ticks until it is true, and store nothing. */
  readonly settled: boolean;
  /** The engine's own nodes: read them before the next event, or copy them. */
  readonly changed: readonly NodeStatus[];
  /** Whether the status has changed in more than its nodes. */
  readonly revised: boolean;
  /** To carry out once the changes are stored. */
  readonly effects: readonly Effect[];
  /** When to send a `tick` if nothing else happens first. */
  readonly wakeAt: number | undefined;
}

/** All that the engine adds to a Workflow object. */
export interface Progress {
  readonly labels: Readonly<Record<string, string>>;
  readonly annotations: Readonly<Record<string, string>>;
  readonly status: WorkflowStatus;
}

const attemptAnnotation = 'belay/attempt';

/**
 * Decides what a valid workflow does next, with no I/O and no clock. It holds nothing that cannot be
 * rebuilt: a new Engine on the stored workflow carries on where the last one stopped. Nothing starts until
 * the first event, which may be a `tick`. The workflow needs its `metadata.name` and `metadata.uid`.
 */
export class Engine {
  readonly #run: Run;
  readonly #main: Region;
  readonly #globals: Globals;
  /** Undefined while it is Pending. */
  #startedAt: { readonly text: string; readonly exact: number } | undefined;
  #waiting: string | undefined;
  #hasClaims: boolean;
  #stopped = false;
  #revised = false;
  #end: (WorkflowOutcome & { readonly finishedAt: string | undefined }) | undefined;

  constructor(workflow: Workflow, stored: WorkflowStatus, now: number) {
    const { metadata, spec } = workflow;
    const scheduler = new Scheduler(now);
    const attempts = Number(metadata.annotations?.[attemptAnnotation]) || 0;
    const hasStarted = stored.phase !== undefined && stored.phase !== 'Pending';
    if (hasStarted)
      this.#startedAt = {
        text: stored.startedAt ?? timestamp(now),
        exact: storedTime(stored.startedAt, now),
      };
    this.#hasClaims =
      hasStarted && (stored.phase === 'Running' || stored.persistentVolumeClaims !== undefined);
    this.#main = new Region(scheduler);
    const outbox = new Outbox(metadata.uid ?? '', hasStarted ? attempts : attempts + 1);
    const exported = new Map(
      stored.outputs?.parameters?.map(({ name, value = '' }) => [name, { name, value }]),
    );
    const clock = { now: () => scheduler.now, startedAt: () => this.#startedAt?.exact ?? scheduler.now };
    this.#globals = new Globals(workflow, exported, clock);
    this.#run = {
      scheduler,
      nodes: new NodeTree(metadata.name ?? '', Object.values(stored.nodes ?? {}), scheduler),
      outbox,
      locks: new Locks(
        workflow,
        stored.phase ? stored.synchronization : undefined,
        outbox,
        () => (this.#revised = true),
      ),
      library: new Library({ ...workflow, imported: { ...workflow.imported, ...stored.storedTemplates } }),
      metadata,
      spec,
      globals: this.#globals.scope,
      exported,
      podSlots: new Slots(scheduler, spec.parallelism),
      handlers: new Region(scheduler),
      arguments: () => this.#globals.arguments,
      invoke: (request) => invoke(this.#run, request),
    };

    if (hasStarted && stored.phase !== 'Running') {
      this.#end = { phase: stored.phase, message: stored.message, finishedAt: stored.finishedAt };
      return;
    }
    this.#run.handlers.onHalt((reason) => this.#main.halt(reason));
    if (spec.shutdown) this.#shutDown(spec.shutdown);
    scheduler.spawn(this.#whole(), (outcome) => {
      this.#run.locks.release(undefined);
      this.#begin();
      this.#end = { ...outcome, finishedAt: timestamp(scheduler.now) };
    });
  }

  get finished(): boolean {
    return this.#end !== undefined;
  }

  /** Costs as much as what changes, not as much as the workflow. `effort` bounds that, in turns of routines. */
  apply(event: WorkflowEvent, now: number, effort = Infinity): Transition {
    const { scheduler, nodes, outbox } = this.#run;
    if (event.type === 'shutdown') this.#shutDown(event.strategy);
    else if (event.type !== 'tick') outbox.deliver(event);
    const settled = scheduler.run(now, effort);
    const revised = this.#revised || this.finished;
    this.#revised = false;
    return {
      settled,
      changed: nodes.takeChanged(),
      revised,
      effects: outbox.takeEffects(),
      wakeAt: scheduler.nextAlarm,
    };
  }

  /** A copy of the state, to merge into the Workflow object and store. */
  snapshot(): Progress {
    const { nodes, exported, outbox, locks, library, spec, metadata } = this.#run;
    const { added } = this.#globals;
    const phase = this.#end?.phase ?? (this.#startedAt ? 'Running' : 'Pending');
    const { workflowTemplateRef: source } = spec;
    const claims = this.#hasClaims
      ? claimVolumes(metadata.name, spec, (text) => this.#run.globals.fill(text))
      : [];
    return {
      labels: {
        ...added.labels,
        ...(source && {
          [`${argo}/${source.clusterScope ? 'cluster-' : ''}workflow-template`]: source.name.slice(
            0,
            longestLabel,
          ),
        }),
        [phaseLabel]: phase,
        [completedLabel]: String(this.finished),
      },
      annotations: {
        ...added.annotations,
        [`${argo}/pod-name-format`]: 'v2',
        [attemptAnnotation]: String(outbox.attempt),
      },
      status: {
        phase,
        message: this.#end ? this.#end.message : this.#waiting,
        startedAt: this.#startedAt?.text,
        finishedAt: this.#end?.finishedAt,
        progress: nodes.progress,
        conditions: this.finished ? [{ type: 'Completed', status: 'True' }] : undefined,
        outputs: exported.size > 0 ? { parameters: [...exported.values()] } : undefined,
        synchronization: locks.snapshot(),
        persistentVolumeClaims: claims.length > 0 ? claims : undefined,
        storedTemplates: Object.keys(library.imported).length > 0 ? library.imported : undefined,
        storedWorkflowTemplateSpec: source && spec,
        nodes: nodes.snapshot(),
      },
    };
  }

  *#whole(): Routine<WorkflowOutcome> {
    const [run, globals] = [this.#run, this.#globals];
    const onWaiting = (message: string | undefined): void =>
      void ([this.#waiting, this.#revised] = [message, true]);
    try {
      yield* prepare(run, { globals, region: this.#main, isDone: this.#startedAt !== undefined, onWaiting });
    } catch (error) {
      const { phase, message } = errorOutcome(error);
      return { phase: phase === 'Failed' ? phase : 'Error', message };
    }
    this.#hasClaims = true;
    const at = this.#begin() + (run.spec.activeDeadlineSeconds ?? Infinity) * 1000;
    const outcome = yield* this.#main.until({ at, reason: deadlineExceeded }, (main) =>
      lifecycle(run, { globals, main, isStopped: () => this.#stopped }),
    );
    if (yield* dismantle(run, outcome.phase)) this.#hasClaims = false;
    return outcome;
  }

  #begin(): number {
    const { now } = this.#run.scheduler;
    this.#revised ||= this.#startedAt === undefined;
    this.#waiting = undefined;
    return (this.#startedAt ??= { text: timestamp(now), exact: now }).exact;
  }

  #shutDown(strategy: Shutdown): void {
    this.#stopped = true;
    (strategy === 'Stop' ? this.#main : this.#run.handlers).halt(`Stopped with strategy '${strategy}'`);
  }
}
