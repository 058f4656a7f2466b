import type { Workflow } from '../spec/schema.ts';
import { TemplateLibrary } from '../spec/template-library.ts';
import type { WorkflowStatus } from '../status/types.ts';
import { Assumptions } from './assumptions.ts';
import { CancelScope } from './coroutines/cancel-scope.ts';
import { ParallelismLimit } from './coroutines/parallelism.ts';
import { Scheduler } from './coroutines/scheduler.ts';
import { invoke } from './flow/invoke.ts';
import { Locks } from './flow/locks.ts';
import { Footprint } from './footprint.ts';
import { NodeTree } from './nodes/node-tree.ts';
import { Outbox } from './protocol/outbox.ts';
import type { RunState } from './run-state.ts';
import { ExportedOutputs } from './scope/exported.ts';
import { Globals } from './scope/globals.ts';

export const attemptAnnotation = 'belay/attempt';

export function hasStarted({ phase }: WorkflowStatus): boolean {
  return phase !== undefined && phase !== 'Pending';
}

export type Annotations = Readonly<Record<string, string | undefined>> | undefined;

/** The number of the attempt that an engine on this status carries out. */
export function attemptOf(annotations: Annotations, stored: WorkflowStatus): number {
  return (Number(annotations?.[attemptAnnotation]) || 0) + (hasStarted(stored) ? 0 : 1);
}

/** `onRevised` is called when the status changes in more than its nodes. */
export function createRunState(
  workflow: Workflow,
  stored: WorkflowStatus,
  now: number,
  { startedAt, onRevised }: { readonly startedAt: () => number; readonly onRevised: () => void },
): RunState {
  const { metadata, spec } = workflow;
  const scheduler = new Scheduler(now);
  const outbox = new Outbox(metadata.uid ?? '', attemptOf(metadata.annotations, stored));
  const assumptions = workflow.isDryRun ? new Assumptions(outbox) : undefined;
  const exported = new ExportedOutputs(stored.outputs);
  const imported = { ...workflow.imported, ...stored.storedTemplates };
  const hasClaims =
    hasStarted(stored) && (stored.phase === 'Running' || stored.persistentVolumeClaims !== undefined);
  const run: RunState = {
    metadata,
    spec,
    repository: workflow.repository,
    scheduler,
    nodes: new NodeTree(metadata.name ?? '', Object.values(stored.nodes ?? {}), scheduler, assumptions),
    outbox,
    locks: new Locks(workflow, stored.phase && stored.synchronization, outbox, onRevised),
    footprint: new Footprint(scheduler),
    library: new TemplateLibrary({ ...workflow, imported }),
    globals: new Globals(workflow, exported, { now: () => scheduler.now, startedAt }),
    exported,
    owned: { claims: [], budgets: [], hasClaims },
    awaitedApprovals: 0,
    assumptions,
    isTakingOver: hasStarted(stored) && metadata.annotations?.[attemptAnnotation] === undefined,
    unmeasured: stored.endedElsewhere && new Set(stored.endedElsewhere),
    workflowParallelism: new ParallelismLimit(scheduler, spec.parallelism),
    mainScope: new CancelScope(scheduler),
    exitScope: new CancelScope(scheduler),
    invoke: (invocation) => invoke(run, invocation),
  };
  run.exitScope.onCancel((cancellation) => run.mainScope.cancel(cancellation));
  return run;
}
