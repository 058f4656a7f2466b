import type { Step } from '../spec/schema.ts';
import { isFailure, type NodeStatus } from '../status.ts';
import type { Activation, Run } from './call.ts';
import { childFailed, continuesOn, Members } from './members.ts';
import type { Outcome } from './node-tree.ts';
import type { Routine } from './scheduler.ts';

/** Groups run one after another, each waiting for all its steps. After a failure, later groups get no nodes. */
export function* steps(
  run: Run,
  activation: Activation,
  groups: readonly (readonly Step[])[],
): Routine<Outcome> {
  const { nodes, scheduler } = run;
  const { node: boundary, region } = activation;
  const members = new Members(run, activation, 'steps');
  let last: NodeStatus[] = [];

  for (const [index, group] of groups.entries()) {
    const name = `${boundary.name}[${index}]`;
    if (region.halted !== undefined && nodes.named(name) === undefined) break;
    const after = (): NodeStatus[] => (index === 0 ? [boundary] : last.flatMap((node) => nodes.ends(node)));
    const groupNode = nodes.ensure({ name, boundary, after }, { type: 'StepGroup' });

    const ended = yield* scheduler.all(
      group.map((step) =>
        members.run(step, { name: `${name}.${step.name}`, boundary, after: () => [groupNode] }),
      ),
    );
    const started = ended.filter((node) => node !== undefined);
    last = started.length > 0 ? started : [groupNode];

    const culprit = group
      .map((step, position) => ({ step, node: ended[position] }))
      .find(({ step, node }) => node && isFailure(node.phase) && !continuesOn(step, node.phase))?.node;
    if (culprit === undefined && started.length === group.length) {
      nodes.finish(groupNode, { phase: 'Succeeded' });
      continue;
    }
    const failure: Outcome = { phase: 'Failed', message: culprit ? childFailed(culprit) : region.halted };
    nodes.finish(groupNode, failure);
    return members.outcome(last, failure);
  }
  return members.outcome(last, undefined);
}
