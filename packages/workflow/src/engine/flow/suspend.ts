import { unknownValue } from '@belay/core';
import { readSeconds } from '../../spec/settings.ts';
import type { Routine } from '../coroutines/scheduler.ts';
import type { NodeOutcome } from '../nodes/node-tree.ts';
import type { RunState } from '../run-state.ts';
import { outputParameters, withDefaults } from '../scope/outputs.ts';
import type { ActiveTemplate } from './call.ts';

/** Without a duration, the node ends only when another writer finishes it, as `argo resume` does. */
export function* runSuspend(
  run: RunState,
  { node, template, scope, cancelScope }: ActiveTemplate,
  duration: string | undefined,
): Routine<NodeOutcome> {
  const pause = duration ? readSeconds(scope.fill(duration)) : Infinity;
  const parameters = outputParameters(template, scope);
  run.nodes.declareOutputs(node, parameters && { parameters });
  if (run.assumptions) {
    // A person may supply an output at any time before the end.
    const supplied = parameters?.map(({ name, value, globalName }) => ({
      name,
      value: value ?? unknownValue(`${node.name} ${name}`),
      globalName,
    }));
    return { phase: 'Succeeded', outputs: supplied && { parameters: supplied } };
  }
  const asksForOutputs = template.outputs?.parameters?.some(({ valueFrom }) => valueFrom?.supplied);
  const approvals = pause === Infinity || asksForOutputs ? 1 : 0;
  run.awaitedApprovals += approvals;
  yield* cancelScope.sleepUntil(run.nodes.timeOf(node, 'startedAt') + pause);
  run.awaitedApprovals -= approvals;
  return cancelScope.cancellation
    ? { phase: 'Failed', message: cancelScope.cancellation.message }
    : { phase: 'Succeeded', outputs: withDefaults(node.outputs) };
}
