import { BelayError } from '@belay/core';
import type { Scope, Variables } from '@belay/expressions';
import type { Callee, Library, Reference } from '../spec/library.ts';
import type { Parameters, Step, Template, Workflow, WorkflowSpec } from '../spec/schema.ts';
import type { NodePhase, NodeStatus, ParameterValue } from '../status.ts';
import type { Daemons } from './daemons.ts';
import { Halted } from './errands.ts';
import type { Locks } from './locks.ts';
import type { NodeTree, Origin, Outcome, Place } from './node-tree.ts';
import type { Outbox } from './outbox.ts';
import type { Region } from './region.ts';
import type { Routine, Scheduler } from './scheduler.ts';
import type { Slots } from './slots.ts';

/** What all routines of one workflow share. */
export interface Run {
  readonly scheduler: Scheduler;
  readonly nodes: NodeTree;
  readonly outbox: Outbox;
  readonly locks: Locks;
  readonly library: Library;
  readonly metadata: Workflow['metadata'];
  readonly spec: WorkflowSpec;
  readonly globals: Scope;
  /** `status.outputs`, by global name. */
  readonly exported: Map<string, ParameterValue>;
  /** `spec.parallelism`. */
  readonly podSlots: Slots;
  /** Where exit handlers run: a stop and the workflow's deadline spare it. */
  readonly handlers: Region;
  /** `spec.arguments`, with what they take from ConfigMaps. */
  readonly arguments: () => Parameters;
  readonly invoke: (request: Request) => Routine<Ended>;
}

/** A finished node or a daemon that is ready. Undefined when it was not allowed to start. */
export type Ended = NodeStatus | undefined;

/** Where, and under what limits, templates are called. */
export interface Setting extends Place {
  /** The scope in which the reference and its arguments were written. */
  readonly caller: Scope;
  /** The template that holds the call. */
  readonly parent: Template | undefined;
  /** Variables that the caller adds, such as `retries`. */
  readonly locals: Variables;
  readonly region: Region;
  /** The `parallelism` of the boundary. */
  readonly slots: Slots | undefined;
  readonly daemons: Daemons;
  /** Whether the boundary's `failFast` lets nothing more start. */
  readonly isBarred?: (() => boolean) | undefined;
  /** Whether the boundary's template mentions its `outputs.result`. */
  readonly resultIsUsed?: boolean;
  readonly depth: number;
}

/** A step, a task, a hook or the entrypoint, as it is written. */
export interface Request extends Setting {
  readonly reference: Reference & Pick<Step, 'arguments'>;
}

/** One use of a template. */
export interface Call extends Setting {
  readonly template: Template;
  /** The template's home. `home` is that of its caller. */
  readonly inside: string;
  readonly origin: Origin;
  readonly arguments: Parameters;
  /** The Kubernetes nodes that earlier attempts failed on. */
  readonly avoid?: readonly string[] | undefined;
  /** For a daemon. */
  readonly onReady?: (() => void) | undefined;
}

/** A template that has its node and its inputs. */
export interface Activation extends Callee, Pick<Call, 'parent' | 'region' | 'depth' | 'avoid' | 'onReady'> {
  readonly node: NodeStatus;
  readonly scope: Scope;
  /** The node's phase, if an earlier engine made it. */
  readonly resumed: NodePhase | undefined;
}

/** A value that cannot be resolved ends its own node, and the workflow deals with that as with any error. */
export function errorOutcome(thrown: unknown): Outcome {
  if (thrown instanceof Halted) return { phase: 'Failed', message: thrown.message };
  if (thrown instanceof BelayError) return { phase: 'Error', message: thrown.message };
  throw thrown;
}
