import { BelayError } from '@belay/core';
import type { Scope, Variables } from '@belay/expressions';
import type { Parameter, Template, WorkflowSpec } from '../spec/schema.ts';
import type { NodePhase, NodeStatus, ParameterValue } from '../status.ts';
import type { NodeTree, Outcome, Place } from './node-tree.ts';
import type { Outbox } from './outbox.ts';
import type { Region } from './region.ts';
import type { Routine, Scheduler } from './scheduler.ts';
import type { Slots } from './slots.ts';

/** What all routines of one workflow share. */
export interface Run {
  readonly scheduler: Scheduler;
  readonly nodes: NodeTree;
  readonly outbox: Outbox;
  readonly templates: ReadonlyMap<string, Template>;
  readonly spec: WorkflowSpec;
  /** `spec.arguments`. */
  readonly arguments: readonly Parameter[];
  readonly globals: Scope;
  /** `status.outputs`, by global name. */
  readonly exported: Map<string, ParameterValue>;
  /** `spec.parallelism`. */
  readonly podSlots: Slots;
  /** Where exit handlers run: a stop and the workflow's deadline spare it. */
  readonly handlers: Region;
  readonly invoke: (call: Call) => Routine<Ended>;
}

/** A finished node, or undefined when its region was halted before it could start. */
export type Ended = NodeStatus | undefined;

/** One use of a template. */
export interface Call extends Place {
  readonly template: Template;
  readonly arguments: readonly Parameter[];
  /** The scope in which the arguments were written. */
  readonly caller: Scope;
  /** Variables that the caller adds, such as `retries`. */
  readonly locals: Variables;
  readonly region: Region;
  /** The `parallelism` of the boundary. */
  readonly slots: Slots | undefined;
  /** Whether the boundary's template mentions its `outputs.result`. */
  readonly resultIsUsed?: boolean;
  readonly depth: number;
}

/** A template that has its node and its inputs. */
export interface Activation {
  readonly node: NodeStatus;
  readonly template: Template;
  readonly scope: Scope;
  readonly region: Region;
  readonly depth: number;
  /** The node's phase, if an earlier engine made it. */
  readonly resumed: NodePhase | undefined;
}

export function templateNamed(run: Run, name: string | undefined): Template {
  const template = run.templates.get(name ?? '');
  if (template === undefined) throw new Error(`the template '${name}' passed validation but does not exist`);
  return template;
}

/** A value that cannot be resolved ends its own node, and the workflow deals with that as with any error. */
export function errorOutcome(thrown: unknown): Outcome {
  if (thrown instanceof BelayError) return { phase: 'Error', message: thrown.message };
  throw thrown;
}
