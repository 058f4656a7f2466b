import { goRecords } from '../spec/go-records.ts';
import { hooksOf } from '../spec/library.ts';
import { isFailure, type NodeStatus, type WorkflowPhase } from '../status.ts';
import type { Ended, Run, Setting } from './call.ts';
import { Daemons } from './daemons.ts';
import type { Globals } from './globals.ts';
import { Hooks } from './hooks.ts';
import { undoSteps } from './on-stop.ts';
import type { Region } from './region.ts';
import type { Routine } from './scheduler.ts';

export interface WorkflowOutcome {
  readonly phase: WorkflowPhase;
  readonly message?: string | undefined;
}

interface Lifecycle {
  readonly globals: Globals;
  readonly main: Region;
  readonly isStopped: () => boolean;
}

/** The entrypoint, then the exit handler. The handler's failure spoils a success; its success rescues nothing. */
export function* lifecycle(run: Run, { globals, main, isStopped }: Lifecycle): Routine<WorkflowOutcome> {
  const { nodes, spec, scheduler } = run;
  const name = run.metadata.name ?? '';
  const daemons = new Daemons(run);
  const setting: Setting = {
    name,
    boundary: undefined,
    home: run.library.local,
    after: () => [],
    caller: globals.fresh(),
    parent: undefined,
    locals: () => undefined,
    region: main,
    slots: undefined,
    daemons,
    depth: 0,
  };
  const all = hooksOf(spec);
  const hooks = new Hooks(run, setting, all);
  // A hook may ask about global outputs or the duration, so it is looked at again after every event.
  const look = (): void => {
    const root = nodes.named(name);
    if (root !== undefined) hooks.fire(root, globals.fresh(), false);
  };
  const stopLooking = hooks.areWaiting ? [nodes.whenMade(name, look), scheduler.whenIdle(look)] : [];
  const root = yield* run.invoke({
    ...setting,
    reference: { template: spec.entrypoint, arguments: run.arguments() },
  });
  for (const stop of stopLooking) stop();
  yield* daemons.stop();

  const outcome = outcomeOf(root, main);
  if (isStopped() && outcome.phase !== 'Succeeded') yield* undoSteps(run);
  if (Object.keys(all).length === 0) return outcome;
  // After a restart, the hooks' own nodes are there too, and the order in which nodes were made is lost.
  const failed = [...nodes.all()]
    .filter(
      (node) =>
        isFailure(node.phase) && !nodes.isInExitHandler(node) && !node.name.startsWith(`${name}.hooks.`),
    )
    .toSorted((a, b) => (a.name < b.name ? -1 : 1));
  globals.hindsight = { phase: outcome.phase, failures: describeFailures(run, failed) };
  if (root !== undefined) hooks.fire(root, globals.fresh(), true);
  yield* hooks.settle();
  const handler = yield* hooks.exit(globals.fresh(), []);
  yield* daemons.stop();
  const isHandled = handler !== undefined || (all.exit !== undefined && run.handlers.halted !== undefined);
  return outcome.phase === 'Succeeded' && isHandled ? outcomeOf(handler, run.handlers) : outcome;
}

function outcomeOf(node: Ended, region: Region): WorkflowOutcome {
  if (node === undefined) return { phase: 'Failed', message: region.halted };
  return isFailure(node.phase) ? { phase: node.phase, message: node.message } : { phase: 'Succeeded' };
}

/** `workflow.failures`: a JSON list inside a JSON string, with `null` for none. */
function describeFailures({ nodes }: Run, failed: readonly NodeStatus[]): string {
  const failures = failed.map(
    ({ name, displayName, message = '', templateName, templateRef, phase, finishedAt }) => {
      const template = templateName ?? templateRef?.template ?? '';
      return {
        displayName,
        message,
        templateName: template,
        phase,
        podName: nodes.podName(name, template),
        finishedAt,
      };
    },
  );
  return JSON.stringify(failures.length > 0 ? goRecords(failures) : 'null');
}
