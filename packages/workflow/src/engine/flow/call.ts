// The stages of a call of a template: as it is written, with its template found, and with its node made.
import { BelayError } from '@belay/core';
import type { Scope, Variables } from '@belay/expressions';
import type { Parameters, Template, WorkflowStep } from '../../spec/schema.ts';
import type { Callee, Reference } from '../../spec/template-library.ts';
import type { NodePhase, NodeStatus } from '../../status/types.ts';
import { Cancelled, type CancelScope } from '../coroutines/cancel-scope.ts';
import type { ParallelismLimit } from '../coroutines/parallelism.ts';
import type { NodeOutcome, NodePosition, TemplateOrigin } from '../nodes/node-tree.ts';
import type { Daemons } from './daemons.ts';

/** A finished node, or a daemon that is ready. Undefined when the call was not allowed to start. */
export type CallResult = NodeStatus | undefined;

/** Where, and under what limits, a template is called. The boundary is the enclosing Steps or DAG node. */
export interface CallContext extends NodePosition {
  /** The variables of the place where the call and its arguments are written. */
  readonly caller: Scope;
  /** The boundary's template. */
  readonly parent: Template | undefined;
  /** Variables that the caller adds, such as `retries`. */
  readonly locals: Variables;
  readonly cancelScope: CancelScope;
  /** The boundary's `parallelism`. */
  readonly parallelism: ParallelismLimit | undefined;
  readonly daemons: Daemons;
  /** Whether the boundary's `failFast` lets nothing more start. */
  readonly isBlocked?: (() => boolean) | undefined;
  /** Whether the boundary's template mentions this call's `outputs.result`. */
  readonly resultIsUsed?: boolean;
  readonly depth: number;
}

/** A step, a task, a hook or the entrypoint, as it is written. */
export interface Invocation extends CallContext {
  readonly reference: Reference & Pick<WorkflowStep, 'arguments'>;
}

/** An invocation whose template has been found. */
export interface Call extends CallContext {
  readonly template: Template;
  /** Where the template looks up other templates. `templateScope` says the same of its caller. */
  readonly calleeScope: string;
  readonly origin: TemplateOrigin;
  readonly arguments: Parameters;
  /** The Kubernetes nodes that earlier attempts failed on. */
  readonly avoidNodes?: readonly string[] | undefined;
  /** Called when a daemon is ready. */
  readonly onReady?: (() => void) | undefined;
}

/** A call that has its node and its inputs. */
export interface ActiveTemplate
  extends Callee, Pick<Call, 'caller' | 'parent' | 'cancelScope' | 'depth' | 'avoidNodes' | 'onReady'> {
  readonly node: NodeStatus;
  readonly scope: Scope;
  /** The node's stored phase, if an earlier engine made the node. */
  readonly resumed: NodePhase | undefined;
}

/** A value that cannot be resolved ends only its own node. Anything but a BelayError is a defect, and is thrown on. */
export function errorOutcome(thrown: unknown): NodeOutcome & { readonly phase: 'Failed' | 'Error' } {
  if (thrown instanceof Cancelled) return { phase: 'Failed', message: thrown.message };
  if (thrown instanceof BelayError) return { phase: 'Error', message: thrown.message };
  throw thrown;
}
