import type { Routine } from '../coroutines/scheduler.ts';
import type { RunState } from '../run-state.ts';
import type { Entrypoint, WorkflowOutcome } from './entrypoint.ts';
import { hasBegunUndo, undoSteps } from './on-stop.ts';
import { deleteOwnedResources } from './owned-resources.ts';

/**
 * Every workflow ends through these stages, in this order, once its steps have stopped. A restart goes through them
 * again, so each must be safe to repeat. `entrypoint` is undefined for a workflow that ended before its first node.
 * What follows the stored end, such as pod clean-up and the time to live, is in the reconciler's `finalize` folder.
 */
export function* finish(
  run: RunState,
  reached: WorkflowOutcome,
  entrypoint?: Entrypoint,
): Routine<WorkflowOutcome> {
  const wasStopped = run.mainScope.cancellation?.reason === 'Shutdown' && reached.phase !== 'Succeeded';
  // A stop that comes after the steps have failed by themselves has interrupted nothing.
  if (entrypoint && wasStopped && (!entrypoint.hadEnded || hasBegunUndo(run))) yield* undoSteps(run);
  const outcome = entrypoint ? yield* entrypoint.runExitHandlers(reached) : reached;
  yield* deleteOwnedResources(run, outcome.phase);
  run.locks.release(undefined);
  return outcome;
}
