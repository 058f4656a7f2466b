import type { Step } from '../spec/schema.ts';
import { isFailure, type NodeStatus } from '../status.ts';
import type { Activation, Run } from './call.ts';
import { childFailed, continuesOn, Members } from './members.ts';
import type { Outcome } from './node-tree.ts';
import type { Ending } from './results.ts';
import type { Routine } from './scheduler.ts';

/** Groups run one after another, each waiting for all its steps. After a failure, later groups get no nodes. */
export function* steps(
  run: Run,
  activation: Activation,
  groups: readonly (readonly Step[])[],
): Routine<Outcome> {
  const { nodes, scheduler } = run;
  const { node: boundary, home } = activation;
  const members = new Members(run, activation, 'steps');
  const nodesOf = ({ node, items = [] }: Ending): readonly NodeStatus[] => (node ? [node] : items);
  let last: NodeStatus[] = [];

  for (const [index, group] of groups.entries()) {
    const name = `${boundary.name}[${index}]`;
    if (members.barred !== undefined && nodes.named(name) === undefined) break;
    const after = (): NodeStatus[] => (index === 0 ? [boundary] : last.flatMap((node) => nodes.ends(node)));
    const groupNode = nodes.ensure({ name, boundary, home, after }, { type: 'StepGroup' });

    const place = { boundary, home, after: () => [groupNode] };
    const ended = yield* scheduler.all(
      group.map((step) => members.run(step, { ...place, name: `${name}.${step.name}` })),
    );
    const endings = ended.filter((ending) => ending !== undefined);
    const started = endings.flatMap(nodesOf);
    last = started.length > 0 ? started : [groupNode];

    const [culprit] = endings.flatMap((ending) =>
      nodesOf(ending).filter(
        (node) => isFailure(members.standing(node)) && !continuesOn(ending.member, node.phase),
      ),
    );
    const isCutShort = ended.some((ending) => ending === undefined || ending.isPartial);
    if (culprit === undefined && !isCutShort) {
      nodes.finish(groupNode, { phase: 'Succeeded' });
      continue;
    }
    const failure: Outcome = { phase: 'Failed', message: culprit ? childFailed(culprit) : members.barred };
    nodes.finish(groupNode, failure);
    return yield* members.close(last, failure);
  }
  return yield* members.close(last, undefined);
}
