import { isSatisfied, type TaskTerm } from '@belay/expressions';
import type { Dag, Task } from '../spec/schema.ts';
import { taskGraph, type Vertex } from '../spec/task-graph.ts';
import { isFailure, type NodeStatus } from '../status.ts';
import type { Activation, Ended, Run } from './call.ts';
import { childFailed, continuesOn, Members } from './members.ts';
import type { Outcome } from './node-tree.ts';
import { Inbox, type Routine } from './scheduler.ts';

interface TaskEnd {
  readonly task: Task;
  readonly node: NodeStatus;
  /** The failed task that this one stands for: itself or, if it did not run, the nearest that did. */
  readonly failure: NodeStatus | undefined;
}

/** A task is decided once every task that it names has ended. Only the last tasks decide the result. */
export function* dag(run: Run, activation: Activation, { tasks, failFast = true }: Dag): Routine<Outcome> {
  const { nodes, scheduler } = run;
  const { node: boundary, region } = activation;
  const members = new Members(run, activation, 'tasks');
  const graph = taskGraph(tasks);
  const awaited = new Map(graph.map((vertex) => [vertex, vertex.before.length]));
  const ended = new Map<string, TaskEnd>();
  const endsOf = (vertices: readonly Vertex[]): TaskEnd[] =>
    vertices.flatMap(({ task }) => ended.get(task.name) ?? []);

  function* decide({ task, depends, before }: Vertex): Routine<Ended> {
    const name = `${boundary.name}.${task.name}`;
    const after = (): NodeStatus[] =>
      before.length === 0 ? [boundary] : endsOf(before).flatMap(({ node }) => nodes.ends(node));
    if (region.halted !== undefined && nodes.named(name) === undefined) return undefined;
    if (!isSatisfied(depends, (term) => holds(term, ended.get(term.task)))) {
      return members.omit(task, { name, boundary, after });
    }
    return yield* members.run(task, { name, boundary, after });
  }

  const inbox = new Inbox<{ vertex: Vertex; node: Ended }>();
  let open = 0;
  const start = (vertex: Vertex): void => {
    open++;
    scheduler.spawn(decide(vertex), (node) => inbox.put({ vertex, node }));
  };
  graph.filter(({ before }) => before.length === 0).forEach(start);
  for (; open > 0; open--) {
    const { vertex, node } = yield* inbox.take();
    if (node === undefined) continue;
    const ran = node.phase !== 'Skipped' && node.phase !== 'Omitted';
    const inherited = ran ? undefined : endsOf(vertex.before).find(({ failure }) => failure)?.failure;
    ended.set(vertex.task.name, {
      task: vertex.task,
      node,
      failure: isFailure(node.phase) ? node : inherited,
    });
    for (const next of vertex.after) {
      const remaining = (awaited.get(next) ?? 0) - 1;
      awaited.set(next, remaining);
      if (remaining === 0) start(next);
    }
  }

  const targets = endsOf(graph.filter(({ after }) => after.length === 0));
  targets.sort((a, b) => (a.task.name < b.task.name ? -1 : 1));
  const failures = targets.flatMap(({ task, failure }) =>
    failure && !continuesOn(task, failure.phase) ? [failure] : [],
  );
  // As in Argo, this is all that `failFast` decides: it stops no independent branch.
  const culprit = failures.at(failFast ? 0 : -1);
  return members.outcome(
    targets.map(({ node }) => node),
    culprit && { phase: culprit.phase, message: childFailed(culprit) },
  );
}

function holds({ result }: TaskTerm, end: TaskEnd | undefined): boolean {
  if (end === undefined) return false;
  const { phase } = end.node;
  if (result === undefined)
    return phase === 'Succeeded' || phase === 'Skipped' || continuesOn(end.task, phase);
  return phase === (result === 'Errored' ? 'Error' : result);
}
