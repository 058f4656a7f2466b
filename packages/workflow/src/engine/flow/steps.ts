import type { WorkflowStep } from '../../spec/schema.ts';
import { childFailed } from '../../status/messages.ts';
import { isFailure, type NodeStatus } from '../../status/types.ts';
import type { Routine } from '../coroutines/scheduler.ts';
import type { NodeOutcome } from '../nodes/node-tree.ts';
import type { RunState } from '../run-state.ts';
import type { MemberResult } from '../scope/results.ts';
import type { ActiveTemplate } from './call.ts';
import { continuesOn, Members } from './members.ts';

/** Groups run one after another, each waiting for all its steps. After a failure, later groups get no nodes. */
export function* runSteps(
  run: RunState,
  active: ActiveTemplate,
  groups: readonly (readonly WorkflowStep[])[],
): Routine<NodeOutcome> {
  const { nodes, scheduler } = run;
  const { node: boundary, templateScope } = active;
  const members = new Members(run, active, 'steps');
  const nodesOf = ({ node, items = [] }: MemberResult): readonly NodeStatus[] => (node ? [node] : items);
  let last: NodeStatus[] = [];

  for (const [index, group] of groups.entries()) {
    const name = `${boundary.name}[${index}]`;
    if (members.blockedBecause !== undefined && nodes.named(name) === undefined) break;
    const after = (): NodeStatus[] =>
      index === 0 ? [boundary] : last.flatMap((node) => nodes.outboundOf(node));
    const groupNode = nodes.ensure({ name, boundary, templateScope, after }, { type: 'StepGroup' });

    const position = { boundary, templateScope, after: () => [groupNode] };
    const ended = yield* scheduler.all(group, (step) =>
      members.run(step, { ...position, name: `${name}.${step.name}` }),
    );
    const results = ended.filter((result) => result !== undefined);
    const started = results.flatMap(nodesOf);
    last = started.length > 0 ? started : [groupNode];

    const [failedChild] = results.flatMap((result) =>
      nodesOf(result).filter(
        (node) => isFailure(members.effectivePhase(node)) && !continuesOn(result.member, node.phase),
      ),
    );
    const isCutShort = ended.some((result) => result === undefined || result.isPartial);
    if (failedChild === undefined && !isCutShort) {
      nodes.finish(groupNode, { phase: 'Succeeded' });
      continue;
    }
    const failure: NodeOutcome = {
      phase: 'Failed',
      message: failedChild ? childFailed(failedChild) : members.blockedBecause,
    };
    nodes.finish(groupNode, failure);
    return yield* members.close(last, failure);
  }
  return yield* members.close(last, undefined);
}
