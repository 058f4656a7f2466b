import { BelayError } from '@belay/core';
import { isSatisfied, type TaskTerm } from '@belay/expressions';
import type { Dag } from '../spec/schema.ts';
import { taskGraph, towards, type Vertex } from '../spec/task-graph.ts';
import { isFailure, type NodeStatus } from '../status.ts';
import type { Activation, Run } from './call.ts';
import { childFailed, continuesOn, Members } from './members.ts';
import type { Outcome } from './node-tree.ts';
import type { Ending } from './results.ts';
import { Inbox, type Routine } from './scheduler.ts';

interface TaskEnd extends Ending {
  readonly node: NodeStatus;
  /** The failed task that this one stands for: itself or, if it did not run, the nearest that did. */
  readonly failure: NodeStatus | undefined;
}

/** A task is decided once every task that it names has ended. Only the targets, or else the last tasks, decide the result. */
export function* dag(
  run: Run,
  activation: Activation,
  { tasks, target = '', failFast = true }: Dag,
): Routine<Outcome> {
  const { nodes, scheduler } = run;
  const { node: boundary, home, scope } = activation;
  const members = new Members(run, activation, 'tasks');
  const names = scope.fill(target, { strict: true }).split(/\s+/).filter(Boolean);
  const stranger = names.find((name) => !tasks.some((task) => task.name === name));
  if (stranger !== undefined) throw new BelayError('InvalidWorkflow', `target '${stranger}' is not defined`);
  const graph = taskGraph(names.length > 0 ? towards(tasks, names) : tasks);
  const awaited = new Map(graph.map((vertex) => [vertex, vertex.before.length]));
  const ended = new Map<string, TaskEnd>();
  const endsOf = (vertices: readonly Vertex[]): TaskEnd[] =>
    vertices.flatMap(({ task }) => ended.get(task.name) ?? []);

  function* decide({ task, depends, before }: Vertex): Routine<Ending | undefined> {
    const name = `${boundary.name}.${task.name}`;
    const after = (): NodeStatus[] =>
      before.length === 0 ? [boundary] : endsOf(before).flatMap(({ node }) => nodes.ends(node));
    const place = { name, boundary, home, after };
    if (nodes.named(name) === undefined && activation.template.failFast) yield* scheduler.afterOthers();
    if (nodes.named(name) === undefined && members.barred !== undefined) return undefined;
    return isSatisfied(depends, (term) => holds(term, ended.get(term.task)))
      ? yield* members.run(task, place)
      : members.omit(task, place);
  }

  const inbox = new Inbox<{ vertex: Vertex; ending: Ending | undefined }>();
  let open = 0;
  const start = (vertex: Vertex): void => {
    open++;
    scheduler.spawn(decide(vertex), (ending) => inbox.put({ vertex, ending }));
  };
  graph.filter(({ before }) => before.length === 0).forEach(start);
  for (; open > 0; open--) {
    const { vertex, ending } = yield* inbox.take();
    if (ending?.node === undefined) continue;
    const { node, phase } = ending;
    const ran = phase !== 'Skipped' && phase !== 'Omitted';
    const inherited = ran ? undefined : endsOf(vertex.before).find(({ failure }) => failure)?.failure;
    ended.set(vertex.task.name, { ...ending, node, failure: isFailure(phase) ? node : inherited });
    for (const next of vertex.after) {
      const remaining = (awaited.get(next) ?? 0) - 1;
      awaited.set(next, remaining);
      if (remaining === 0) start(next);
    }
  }

  const targets = endsOf(
    graph.filter(({ task, after }) => (names.length > 0 ? names.includes(task.name) : after.length === 0)),
  );
  targets.sort((a, b) => (a.member.name < b.member.name ? -1 : 1));
  const failures = targets.flatMap(({ member, failure }) =>
    failure && !continuesOn(member, failure.phase) ? [failure] : [],
  );
  // As in Argo, this is all that `dag.failFast` decides: it stops no independent branch.
  const culprit = failures.at(failFast ? 0 : -1);
  return yield* members.close(
    targets.map(({ node }) => node),
    culprit && { phase: culprit.phase, message: childFailed(culprit) },
  );
}

function holds({ result }: TaskTerm, end: TaskEnd | undefined): boolean {
  if (end === undefined) return false;
  const { phase, member, items = [] } = end;
  if (result === undefined)
    return phase === 'Succeeded' || phase === 'Skipped' || phase === 'Running' || continuesOn(member, phase);
  if (result === 'AnySucceeded') return items.some((item) => item.phase === 'Succeeded');
  if (result === 'AllFailed') return items.length > 0 && items.every((item) => item.phase === 'Failed');
  return phase === (result === 'Errored' ? 'Error' : result === 'Daemoned' ? 'Running' : result);
}
