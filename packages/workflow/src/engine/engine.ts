import {
  argo,
  awaitingApprovalLabel,
  completedLabel,
  maxLabelLength,
  phaseLabel,
  templateLabel,
} from '../names.ts';
import { claimVolumes } from '../spec/pod.ts';
import type { Workflow } from '../spec/schema.ts';
import { timestamp } from '../status/timestamp.ts';
import type { NodeStatus, WorkflowStatus } from '../status/types.ts';
import type { Routine } from './coroutines/scheduler.ts';
import { attemptAnnotation, createRunState, hasStarted } from './create-run-state.ts';
import { failureIn } from './failure.ts';
import { errorOutcome } from './flow/call.ts';
import { deadlineExceeded } from './flow/leaves.ts';
import { measureWorkflow } from './flow/metrics.ts';
import { Entrypoint, type WorkflowOutcome } from './lifecycle/entrypoint.ts';
import { finish } from './lifecycle/finish.ts';
import { prepare } from './lifecycle/prepare.ts';
import { storedTime } from './nodes/node-tree.ts';
import type { Effect } from './protocol/effects.ts';
import type { Shutdown, WorkflowEvent } from './protocol/events.ts';
import type { RunState } from './run-state.ts';

export interface Transition {
  /** False when `mayResume` said no. Until it is true, send only ticks and store nothing. */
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
export interface WorkflowSnapshot {
  readonly labels: Readonly<Record<string, string>>;
  readonly annotations: Readonly<Record<string, string>>;
  readonly status: WorkflowStatus;
}

/**
 * Decides what a valid workflow does next, with no I/O and no clock. It holds nothing that cannot be
 * rebuilt: a new Engine on the stored workflow carries on where the last one stopped. Nothing starts until
 * the first event, which may be a `tick`. The workflow needs its `metadata.name` and `metadata.uid`.
 */
export class Engine {
  readonly #run: RunState;
  /** Undefined while the workflow is Pending. */
  #startedAt: { readonly text: string; readonly exact: number } | undefined;
  #pendingMessage: string | undefined;
  #revised = false;
  #end: (WorkflowOutcome & { readonly finishedAt: string | undefined }) | undefined;

  constructor(workflow: Workflow, stored: WorkflowStatus, now: number) {
    const { phase, message, startedAt, finishedAt } = stored;
    if (hasStarted(stored))
      this.#startedAt = { text: startedAt ?? timestamp(now), exact: storedTime(startedAt, now) };
    this.#run = createRunState(workflow, stored, now, {
      startedAt: () => this.#startedAt?.exact ?? this.#run.scheduler.now,
      onRevised: () => (this.#revised = true),
    });
    const { scheduler, spec } = this.#run;
    if (phase !== undefined && phase !== 'Pending' && phase !== 'Running') {
      this.#end = { phase, message, finishedAt };
      return;
    }
    const failure = failureIn(workflow.metadata.annotations, stored);
    if (spec.shutdown) this.#shutDown(spec.shutdown);
    scheduler.spawn(this.#lifecycle(failure), (outcome) => {
      this.#markStarted();
      measureWorkflow(this.#run, outcome.phase);
      this.#end = { ...outcome, finishedAt: timestamp(scheduler.now) };
    });
  }

  get finished(): boolean {
    return this.#end !== undefined;
  }

  /** The cost is proportional to what changes, not to the workflow. `mayResume` is asked before each small piece of work. */
  apply(event: WorkflowEvent, now: number, mayResume = (): boolean => true): Transition {
    const { scheduler, nodes, outbox } = this.#run;
    if (event.type === 'shutdown') this.#shutDown(event.strategy);
    else if (event.type !== 'tick') outbox.deliver(event);
    const settled = scheduler.run(now, mayResume);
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
  snapshot(): WorkflowSnapshot {
    const { nodes, exported, outbox, locks, library, spec, metadata, globals, owned } = this.#run;
    const { added } = globals;
    const phase = this.#end?.phase ?? (this.#startedAt ? 'Running' : 'Pending');
    const { workflowTemplateRef: source } = spec;
    const claims = owned.hasClaims
      ? claimVolumes(metadata.name, spec, (text) => globals.scope.fill(text))
      : [];
    return {
      labels: {
        ...added.labels,
        ...(source && { [templateLabel(source.clusterScope)]: source.name.slice(0, maxLabelLength) }),
        ...(this.#run.awaitedApprovals > 0 && { [awaitingApprovalLabel]: 'true' }),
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
        message: this.#end ? this.#end.message : this.#pendingMessage,
        startedAt: this.#startedAt?.text,
        finishedAt: this.#end?.finishedAt,
        progress: nodes.progress,
        resourcesDuration: nodes.resourcesDuration,
        conditions: this.finished ? [{ type: 'Completed', status: 'True' }] : undefined,
        outputs: exported.snapshot(),
        artifactRepositoryRef: this.#run.repository,
        synchronization: locks.snapshot(),
        persistentVolumeClaims: claims.length > 0 ? claims : undefined,
        storedTemplates: Object.keys(library.imported).length > 0 ? library.imported : undefined,
        storedWorkflowTemplateSpec: source && spec,
        nodes: nodes.snapshot(),
      },
    };
  }

  *#lifecycle(failure: string | undefined): Routine<WorkflowOutcome> {
    const run = this.#run;
    try {
      yield* prepare(run, this.#startedAt !== undefined, (message) => {
        this.#pendingMessage = message;
        this.#revised = true;
      });
    } catch (error) {
      return yield* finish(run, errorOutcome(error));
    }
    // Only now, since the exit handler needs the workflow's arguments, locks and claims.
    if (failure !== undefined) run.mainScope.cancel({ reason: 'LimitExceeded', message: failure });
    const at = this.#markStarted() + (run.spec.activeDeadlineSeconds ?? Infinity) * 1000;
    measureWorkflow(run);
    return yield* run.mainScope.withDeadline({ at, message: deadlineExceeded }, function* (cancelScope) {
      const entrypoint = new Entrypoint(run, cancelScope);
      const reached = yield* entrypoint.run();
      if (failure === undefined) return yield* finish(run, reached, entrypoint);
      const failed = { phase: 'Error', message: failure } as const;
      // An exit handler that has begun must go on seeing the same `workflow.status`.
      const endedByItself = entrypoint.hadEnded && !reached.message?.startsWith(failure);
      yield* finish(run, endedByItself ? reached : failed, entrypoint);
      return failed;
    });
  }

  /** Returns when the workflow started. */
  #markStarted(): number {
    const { now } = this.#run.scheduler;
    this.#revised ||= this.#startedAt === undefined;
    this.#pendingMessage = undefined;
    return (this.#startedAt ??= { text: timestamp(now), exact: now }).exact;
  }

  #shutDown(strategy: Shutdown): void {
    const scope = strategy === 'Stop' ? this.#run.mainScope : this.#run.exitScope;
    scope.cancel({ reason: 'Shutdown', message: `Stopped with strategy '${strategy}'` });
  }
}
