// Which of a workflow's failed steps made it fail. These rules mirror those by which the engine ends each kind of node.
import type { Step, Workflow } from '../api/schemas.ts';
import { memberNameOf, memberOf } from './templates.ts';

const hasFailed = ({ phase }: Step): boolean => phase === 'Failed' || phase === 'Error';
const didNotRun = ({ phase }: Step): boolean => phase === 'Skipped' || phase === 'Omitted';

interface Failures {
  readonly causes: Step[];
  /** What failed in the exit handler of a workflow that had failed already, such as its rollback. */
  readonly afterwards: Step[];
}

/** Leaves out attempts that were followed by another, and failures that the workflow tolerated or handled. */
export function failuresOf(workflow: Workflow): Failures {
  const { metadata, status } = workflow;
  const nodes = Object.values(status.nodes);
  const failedByBoundary = new Map<string | undefined, Step[]>();
  for (const node of nodes.filter(hasFailed)) {
    const siblings = failedByBoundary.get(node.boundaryID) ?? [];
    failedByBoundary.set(node.boundaryID, siblings);
    siblings.push(node);
  }

  const causesOf = (node: Step): Step[] => {
    const inner = failedParts(workflow, node, failedByBoundary.get(node.id) ?? []).flatMap(causesOf);
    return inner.length > 0 || node.type === 'StepGroup' ? inner : [node];
  };
  // An exit handler decides the result only if the steps have succeeded.
  const [first, second] = [metadata.name, `${metadata.name}.onExit`].flatMap((name) =>
    (failedByBoundary.get(undefined) ?? []).filter((node) => node.name === name),
  );
  return { causes: first ? causesOf(first) : [], afterwards: second ? causesOf(second) : [] };
}

function childrenOf({ status }: Workflow, { children = [] }: Step): Step[] {
  return children.flatMap((id) => status.nodes[id] ?? []);
}

/** The nodes directly inside this one that made it fail. `inside` holds the failed nodes whose boundary it is. */
function failedParts(workflow: Workflow, node: Step, inside: readonly Step[]): Step[] {
  // A node's children are what ran next, and so include nodes that are no part of it.
  const own = (separator: string): Step[] =>
    childrenOf(workflow, node).filter(({ name }) => name.startsWith(node.name + separator));
  const counts = (member: Step): boolean =>
    node.message === `child '${member.id}' failed` || !isTolerated(workflow, member);
  switch (node.type) {
    case 'Retry':
      return own('(').slice(-1).filter(hasFailed);
    case 'TaskGroup':
      return own('(').filter(hasFailed);
    case 'StepGroup':
      return own('.').filter(hasFailed).filter(counts);
    case 'Steps':
      return inside.filter(({ type }) => type === 'StepGroup');
    case 'DAG': {
      const reachesEnd = endFinder(workflow, node);
      return inside
        .filter((task) => task.name === `${node.name}.${memberNameOf(task, node)}`)
        .filter((task) => node.message === `child '${task.id}' failed` || (counts(task) && reachesEnd(task)));
    }
    default:
      return inside.filter(({ type }) => type === 'Container');
  }
}

/** A daemon has an address once it has been ready, and how it ends then makes no difference. */
function isTolerated(workflow: Workflow, step: Step): boolean {
  const { failed, error } = memberOf(workflow, step)?.continueOn ?? {};
  return step.podIP !== undefined || (step.phase === 'Failed' ? failed : error) === true;
}

/** A task's failure counts if it is a last task, or if the tasks on some path from it to the end did not run. */
function endFinder(workflow: Workflow, dag: Step): (task: Step) => boolean {
  const tasksAfter = (task: Step): Step[] => {
    const [parts, after] = [new Set([task]), new Array<Step>()];
    for (const part of parts) {
      for (const child of childrenOf(workflow, part)) {
        const member = memberNameOf(child, dag);
        if (member === memberNameOf(task, dag)) parts.add(child);
        else if (child.boundaryID === dag.id) after.push(child);
      }
    }
    return after;
  };
  const known = new Map<Step, boolean>();
  const reachesEnd = (task: Step): boolean => {
    if (!known.has(task)) {
      const after = tasksAfter(task);
      known.set(task, after.length === 0 || after.some((next) => didNotRun(next) && reachesEnd(next)));
    }
    return known.get(task) === true;
  };
  return reachesEnd;
}
