import type { JsonObject } from '@belay/core';
import type { Workflow, WorkflowSpec } from '../spec/schema.ts';
import type { TemplateLibrary } from '../spec/template-library.ts';
import type { Assumptions } from './assumptions.ts';
import type { CancelScope } from './coroutines/cancel-scope.ts';
import type { ParallelismLimit } from './coroutines/parallelism.ts';
import type { Routine, Scheduler } from './coroutines/scheduler.ts';
import type { CallResult, Invocation } from './flow/call.ts';
import type { Locks } from './flow/locks.ts';
import type { Footprint } from './footprint.ts';
import type { NodeTree } from './nodes/node-tree.ts';
import type { Outbox } from './protocol/outbox.ts';
import type { ExportedOutputs } from './scope/exported.ts';
import type { Globals } from './scope/globals.ts';

/** What all routines of one workflow share. */
export interface RunState {
  readonly metadata: Workflow['metadata'];
  readonly spec: WorkflowSpec;
  readonly repository: Workflow['repository'];
  readonly scheduler: Scheduler;
  readonly nodes: NodeTree;
  readonly outbox: Outbox;
  readonly locks: Locks;
  readonly footprint: Footprint;
  readonly library: TemplateLibrary;
  readonly globals: Globals;
  readonly exported: ExportedOutputs;
  /** The manifests of the workflow's owned resources, once they are known. `hasClaims` says whether the claims exist. */
  readonly owned: { claims: JsonObject[]; budgets: JsonObject[]; hasClaims: boolean };
  /** The number of Suspend nodes that wait for a person. */
  awaitedApprovals: number;
  /** Only a dry run has them. */
  readonly assumptions: Assumptions | undefined;
  /** Whether this is the first engine of a run that another controller began. */
  readonly isTakingOver: boolean;
  /** The finished nodes whose `metrics` have yet to be measured. Each is taken out when they are. */
  readonly unmeasured: Set<string> | undefined;
  /** `spec.parallelism`. */
  readonly workflowParallelism: ParallelismLimit;
  /** Everything but exit handlers runs here. `argo stop` cancels it. */
  readonly mainScope: CancelScope;
  /** Exit handlers run here. `argo terminate` cancels it, and the main scope with it. */
  readonly exitScope: CancelScope;
  /** Templates call templates through this, so that the modules of `flow` need not import each other in a circle. */
  readonly invoke: (invocation: Invocation) => Routine<CallResult>;
}
