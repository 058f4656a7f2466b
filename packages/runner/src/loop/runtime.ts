// Everything that a run depends on. The controller, `belay run` and `belay upgrade --plan` differ only in these.
import { setAlarm } from '@belay/core';
import type {
  Answer,
  NodeStatus,
  Request,
  RequestKind,
  Samples,
  Start,
  StepContext,
  StepResult,
  Workflow,
  WorkflowSnapshot,
  WorkflowStatus,
} from '@belay/workflow';

export interface Runtime {
  readonly runStep: StepRunner;
  readonly store: Store;
  /** A workflow needs these only if it reads ConfigMaps, takes locks, owns resources or names a template by a tag. */
  readonly requests?: RequestHandlers | undefined;
  readonly clock?: Clock | undefined;
  readonly admission?: Admission | undefined;
  /** Is given the samples of a workflow's own `metrics`, once what they measure is stored. `node` is empty for the workflow. */
  readonly onSamples?: ((node: string, samples: Samples) => void) | undefined;
  /** In a dry run: is told of each node that may or may not run, before any step in it starts. */
  readonly onAssumption?: ((nodeName: string, reason: string) => void) | undefined;
  /** Is given the stack of each defect that ends a step or a request, and not the run. */
  readonly onDefect?: ((stack: string) => void) | undefined;
}

/** Carries out one step. After a crash it may get the same idempotency key again, and must then not act twice. */
export type StepRunner = (start: Start, context: StepContext) => Promise<StepResult>;

export interface RequestContext {
  readonly signal: AbortSignal;
  readonly onWaiting: (message: string) => void;
}

export interface RequestHandler<Kind extends RequestKind> {
  handle(request: Request<Kind>, context: RequestContext): Promise<Answer<Kind>>;
  /** The engine is done with the request, and that is stored. A run that is only detached releases nothing. */
  release?(request: Request<Kind>): void;
  /** A new engine has made these requests, so whatever else an earlier engine held can be released. */
  retainOnly?(open: readonly Request[]): void;
}

export type RequestHandlers = { readonly [Kind in RequestKind]: RequestHandler<Kind> };

/** The workflow as another writer has changed it, with a status that holds all that this run knows. */
export interface Amendment {
  readonly workflow: Workflow;
  readonly status: WorkflowStatus;
}

/** Where a run keeps its state. */
export interface Store {
  /**
   * `changed` holds the nodes that have changed since the last save that stored anything. They are the engine's own,
   * and hold still only until this returns. `revised` says that more than nodes has changed. A store that finds that
   * another writer has changed the workflow stores nothing, and returns an amendment. Calls never overlap.
   */
  save(
    changed: readonly NodeStatus[],
    snapshot: () => WorkflowSnapshot,
    revised: boolean,
  ): Promise<Amendment | void> | void;
  /** Is shown nodes as they change, long before a large decision is saved. It may throw to end the run. */
  checkSize?(changed: readonly NodeStatus[]): void;
  /** Is given a promise that has to resolve before the workflow's ending is saved. It resolves within seconds. */
  holdEnding?(until: Promise<void>): void;
  /** How many milliseconds a progress message may wait, so that it can share a save with other changes. */
  readonly progressDelay?: number;
  /** The same for a result, while other results are about to follow. */
  readonly resultDelay?: number;
}

export interface Clock {
  readonly now: () => number;
  /** Returns a function that clears the alarm. */
  readonly setAlarm: (at: number, ring: () => void) => () => void;
}

export const systemClock: Clock = { now: () => Date.now(), setAlarm };

/** Lets a process share itself among runs. A run releases its permit to wait, and acquires one to wake from rest. */
export interface Admission {
  acquire(): Promise<void>;
  release(): void;
  /** Comes before each piece of work that needs the processor, which has to begin as soon as this resolves. */
  turn(): Promise<void>;
}
