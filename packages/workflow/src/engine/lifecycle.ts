import { goRecords } from '../spec/go-records.ts';
import type { Workflow } from '../spec/schema.ts';
import { exitHandlerOf, type Invocation } from '../spec/settings.ts';
import { isFailure, type NodeStatus, type WorkflowPhase } from '../status.ts';
import { templateNamed, type Call, type Run } from './call.ts';
import { undoSteps } from './on-stop.ts';
import type { Region } from './region.ts';
import type { Routine } from './scheduler.ts';

export interface WorkflowOutcome {
  readonly phase: WorkflowPhase;
  readonly message?: string | undefined;
}

/** What the exit handler is told of the run before it. */
export interface Hindsight {
  readonly phase: WorkflowPhase;
  readonly failures: string;
}

interface Lifecycle {
  readonly workflow: Workflow;
  readonly main: Region;
  readonly isStopped: () => boolean;
  readonly onMainEnded: (hindsight: Hindsight) => void;
}

/** The entrypoint, then the exit handler. The handler's failure spoils a success; its success rescues nothing. */
export function* lifecycle(
  run: Run,
  { workflow, main, isStopped, onMainEnded }: Lifecycle,
): Routine<WorkflowOutcome> {
  const { metadata, spec } = workflow;
  const name = metadata.name ?? '';
  function* root(
    call: Pick<Call, 'name' | 'region' | 'flag'>,
    invocation: Invocation,
  ): Routine<WorkflowOutcome> {
    const node = yield* run.invoke({
      ...call,
      boundary: undefined,
      after: () => [],
      template: templateNamed(run, invocation.template),
      arguments: invocation.arguments,
      caller: run.globals,
      locals: () => undefined,
      slots: undefined,
      depth: 0,
    });
    if (node === undefined) return { phase: 'Failed', message: call.region.halted };
    return isFailure(node.phase) ? { phase: node.phase, message: node.message } : { phase: 'Succeeded' };
  }

  const outcome = yield* root(
    { name, region: main },
    { template: spec.entrypoint, arguments: run.arguments },
  );
  if (isStopped() && outcome.phase !== 'Succeeded') yield* undoSteps(run);
  const handler = exitHandlerOf(spec, run.arguments);
  if (handler === undefined) return outcome;

  const handlerName = `${name}.onExit`;
  // After a restart, the handler's own nodes are there too, and the order in which nodes were made is lost.
  const failed = [...run.nodes.all()]
    .filter((node) => isFailure(node.phase) && !run.nodes.isInExitHandler(node))
    .toSorted((a, b) => (a.name < b.name ? -1 : 1));
  onMainEnded({ phase: outcome.phase, failures: describeFailures(run, failed) });
  const handled = yield* root({ name: handlerName, region: run.handlers, flag: { hooked: true } }, handler);
  return outcome.phase === 'Succeeded' ? handled : outcome;
}

/** `workflow.failures`: a JSON list inside a JSON string, with `null` for none. */
function describeFailures({ nodes }: Run, failed: readonly NodeStatus[]): string {
  const failures = failed.map(({ name, displayName, message = '', templateName = '', phase, finishedAt }) => {
    const podName = nodes.podName(name, templateName);
    return { displayName, message, templateName, phase, podName, finishedAt };
  });
  return JSON.stringify(failures.length > 0 ? goRecords(failures) : 'null');
}
