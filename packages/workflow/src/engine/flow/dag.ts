import { BelayError } from '@belay/core';
import { isSatisfied, termsOf, type TaskTerm } from '@belay/expressions';
import type { Dag } from '../../spec/schema.ts';
import { taskGraph, withDependencies, type Vertex } from '../../spec/task-graph.ts';
import { childFailed } from '../../status/messages.ts';
import { isFailure, type NodeStatus } from '../../status/types.ts';
import { Inbox, type Routine } from '../coroutines/scheduler.ts';
import type { NodeOutcome } from '../nodes/node-tree.ts';
import type { RunState } from '../run-state.ts';
import type { MemberResult } from '../scope/results.ts';
import type { ActiveTemplate } from './call.ts';
import { continuesOn, Members } from './members.ts';

interface TaskResult extends MemberResult {
  readonly node: NodeStatus;
  /** This task if it failed. If it did not run, the nearest failed task that it depends on. */
  readonly failure: NodeStatus | undefined;
}

/** A task is decided once every task that it names has ended. Only the targets, or else the last tasks, decide the result. */
export function* runDag(
  run: RunState,
  active: ActiveTemplate,
  { tasks, target = '', failFast = true }: Dag,
): Routine<NodeOutcome> {
  const { nodes, scheduler } = run;
  const { node: boundary, templateScope, scope } = active;
  const members = new Members(run, active, 'tasks');
  const names = scope.fill(target, { strict: true }).split(/\s+/).filter(Boolean);
  const unknown = names.find((name) => !tasks.some((task) => task.name === name));
  if (unknown !== undefined) throw new BelayError('InvalidWorkflow', `target '${unknown}' is not defined`);
  const graph = taskGraph(names.length > 0 ? withDependencies(tasks, names) : tasks);
  const awaited = new Map(graph.map((vertex) => [vertex, vertex.before.length]));
  const results = new Map<string, TaskResult>();
  const resultsOf = (vertices: readonly Vertex[]): TaskResult[] =>
    vertices.flatMap(({ task }) => results.get(task.name) ?? []);

  function* decide({ task, depends, before }: Vertex): Routine<MemberResult | undefined> {
    const name = `${boundary.name}.${task.name}`;
    const after = (): NodeStatus[] =>
      before.length === 0 ? [boundary] : resultsOf(before).flatMap(({ node }) => nodes.outboundOf(node));
    const position = { name, boundary, templateScope, after };
    if (nodes.named(name) === undefined && active.template.failFast) yield* scheduler.afterOthers();
    if (nodes.named(name) === undefined && members.blockedBecause !== undefined) return undefined;
    const open =
      run.assumptions && termsOf(depends).find((term) => isOpen(run, term, results.get(term.task)));
    if (open) run.assumptions.add(name, `it depends on ${open.task}, which may not run`, 'Omitted');
    return open || isSatisfied(depends, (term) => holds(term, results.get(term.task)))
      ? yield* members.run(task, position)
      : members.omit(task, position);
  }

  const inbox = new Inbox<{ vertex: Vertex; result: MemberResult | undefined }>();
  let open = 0;
  const start = (vertex: Vertex): void => {
    open++;
    scheduler.spawn(decide(vertex), (result) => inbox.put({ vertex, result }));
  };
  graph.filter(({ before }) => before.length === 0).forEach(start);
  for (; open > 0; open--) {
    const { vertex, result } = yield* inbox.take();
    if (result?.node === undefined) continue;
    const { node, phase } = result;
    const ran = phase !== 'Skipped' && phase !== 'Omitted';
    const inherited = ran ? undefined : resultsOf(vertex.before).find(({ failure }) => failure)?.failure;
    results.set(vertex.task.name, { ...result, node, failure: isFailure(phase) ? node : inherited });
    for (const next of vertex.after) {
      const remaining = (awaited.get(next) ?? 0) - 1;
      awaited.set(next, remaining);
      if (remaining === 0) start(next);
    }
  }

  const targets = resultsOf(
    graph.filter(({ task, after }) => (names.length > 0 ? names.includes(task.name) : after.length === 0)),
  );
  targets.sort((a, b) => (a.member.name < b.member.name ? -1 : 1));
  const failures = targets.flatMap(({ member, failure }) =>
    failure && !continuesOn(member, failure.phase) ? [failure] : [],
  );
  // As in Argo, this is all that `dag.failFast` decides: it stops no independent branch.
  const failedChild = failures.at(failFast ? 0 : -1);
  return yield* members.close(
    targets.map(({ node }) => node),
    failedChild && { phase: failedChild.phase, message: childFailed(failedChild) },
  );
}

/** Whether a dry run cannot know if the term holds. One that names no result holds for a skipped task too. */
function isOpen({ assumptions }: RunState, { result }: TaskTerm, task: TaskResult | undefined): boolean {
  const alternative = task && assumptions?.alternativeOf(task.node.name);
  return alternative === 'Omitted' || (alternative !== undefined && result !== undefined);
}

function holds({ result }: TaskTerm, task: TaskResult | undefined): boolean {
  if (task === undefined) return false;
  const { phase, member, items = [] } = task;
  if (result === undefined)
    return phase === 'Succeeded' || phase === 'Skipped' || phase === 'Running' || continuesOn(member, phase);
  if (result === 'AnySucceeded') return items.some((item) => item.phase === 'Succeeded');
  if (result === 'AllFailed') return items.length > 0 && items.every((item) => item.phase === 'Failed');
  return phase === (result === 'Errored' ? 'Error' : result === 'Daemoned' ? 'Running' : result);
}
