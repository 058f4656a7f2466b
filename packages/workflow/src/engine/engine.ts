import { Scope, type Authored } from '@belay/expressions';
import { fixedGlobals, timestamp } from '../spec/globals.ts';
import type { Workflow } from '../spec/schema.ts';
import { isFinished, type NodeStatus, type WorkflowStatus } from '../status.ts';
import { attempt } from './attempt.ts';
import type { Call, Ended, Run } from './call.ts';
import { deadlineExceeded } from './leaves.ts';
import { lifecycle, type Hindsight, type WorkflowOutcome } from './lifecycle.ts';
import { NodeTree, storedTime } from './node-tree.ts';
import { Outbox } from './outbox.ts';
import type { Effect, Shutdown, WorkflowEvent } from './protocol.ts';
import { Region } from './region.ts';
import { retry } from './retry.ts';
import { Scheduler, type Routine } from './scheduler.ts';
import { Slots } from './slots.ts';

export interface Transition {
  /** False when the effort ran out. Send only ticks until it is true, and store nothing. */
  readonly settled: boolean;
  /** The engine's own nodes: read them before the next event, or copy them. */
  readonly changed: readonly NodeStatus[];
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
  readonly #startedAt: { readonly text: string; readonly exact: number };
  readonly #fixedGlobals: ReadonlyMap<string, string | Authored>;
  #stopped = false;
  #hindsight: Hindsight | undefined;
  #end: (WorkflowOutcome & { readonly finishedAt: string | undefined }) | undefined;

  constructor(workflow: Workflow, stored: WorkflowStatus, now: number) {
    const { metadata, spec } = workflow;
    const scheduler = new Scheduler(now);
    const attempts = Number(metadata.annotations?.[attemptAnnotation]) || 0;
    const resumed = stored.phase ? stored.startedAt : undefined;
    this.#startedAt = { text: resumed ?? timestamp(now), exact: storedTime(resumed, now) };
    this.#fixedGlobals = fixedGlobals(workflow);
    this.#main = new Region(scheduler);
    this.#run = {
      scheduler,
      nodes: new NodeTree(metadata.name ?? '', Object.values(stored.nodes ?? {}), scheduler),
      outbox: new Outbox(metadata.uid ?? '', stored.phase ? attempts : attempts + 1),
      templates: new Map(spec.templates?.map((template) => [template.name, template])),
      spec,
      arguments: spec.arguments?.parameters ?? [],
      globals: new Scope((name) => this.#global(name)),
      exported: new Map(stored.outputs?.parameters?.map((parameter) => [parameter.name, parameter])),
      podSlots: new Slots(scheduler, spec.parallelism),
      handlers: new Region(scheduler),
      invoke: (call) => invoke(this.#run, call),
    };

    if (stored.phase && stored.phase !== 'Running') {
      this.#end = { phase: stored.phase, message: stored.message, finishedAt: stored.finishedAt };
      return;
    }
    this.#run.handlers.onHalt((reason) => this.#main.halt(reason));
    if (spec.shutdown) this.#shutDown(spec.shutdown);
    const at = this.#startedAt.exact + (spec.activeDeadlineSeconds ?? Infinity) * 1000;
    const whole = this.#main.until({ at, reason: deadlineExceeded }, (main) =>
      lifecycle(this.#run, {
        workflow,
        main,
        isStopped: () => this.#stopped,
        onMainEnded: (hindsight) => (this.#hindsight = hindsight),
      }),
    );
    scheduler.spawn(whole, (outcome) => (this.#end = { ...outcome, finishedAt: timestamp(scheduler.now) }));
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
    return {
      settled,
      changed: nodes.takeChanged(),
      effects: outbox.takeEffects(),
      wakeAt: scheduler.nextAlarm,
    };
  }

  /** A copy of the state, to merge into the Workflow object and store. */
  snapshot(): Progress {
    const { nodes, exported, outbox } = this.#run;
    const phase = this.#end?.phase ?? 'Running';
    return {
      labels: {
        'workflows.argoproj.io/phase': phase,
        'workflows.argoproj.io/completed': String(this.finished),
      },
      annotations: {
        'workflows.argoproj.io/pod-name-format': 'v2',
        [attemptAnnotation]: String(outbox.attempt),
      },
      status: {
        phase,
        message: this.#end?.message,
        startedAt: this.#startedAt.text,
        finishedAt: this.#end?.finishedAt,
        progress: nodes.progress,
        conditions: this.finished ? [{ type: 'Completed', status: 'True' }] : undefined,
        outputs: exported.size > 0 ? { parameters: [...exported.values()] } : undefined,
        nodes: nodes.snapshot(),
      },
    };
  }

  #shutDown(strategy: Shutdown): void {
    this.#stopped = true;
    (strategy === 'Stop' ? this.#main : this.#run.handlers).halt(`Stopped with strategy '${strategy}'`);
  }

  #global(name: string): string | Authored | undefined {
    if (name === 'workflow.status') return this.#hindsight?.phase ?? 'Running';
    if (name === 'workflow.failures') return this.#hindsight?.failures;
    if (name === 'workflow.duration')
      return ((this.#run.scheduler.now - this.#startedAt.exact) / 1000).toFixed(6);
    const [, exported] = /^workflow\.outputs\.parameters\.(.*)$/.exec(name) ?? [];
    return exported === undefined ? this.#fixedGlobals.get(name) : this.#run.exported.get(exported)?.value;
  }
}

function* invoke(run: Run, call: Call): Routine<Ended> {
  const existing = run.nodes.named(call.name);
  if (existing !== undefined && isFinished(existing)) return existing;
  const strategy = call.template.retryStrategy ?? run.spec.retryStrategy;
  return yield* strategy === undefined ? attempt(run, call) : retry(run, call, strategy);
}
