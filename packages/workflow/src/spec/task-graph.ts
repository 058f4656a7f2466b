import { parseDepends, termsOf, type Depends } from '@belay/expressions';
import type { Task } from './schema.ts';

export interface Vertex {
  readonly task: Task;
  readonly depends: Depends;
  /** The tasks that `depends` names, each once. */
  readonly before: Vertex[];
  readonly after: Vertex[];
}

/** `dependencies` is the AND of bare names. */
export function dependsOf({ depends, dependencies = [] }: Task): Depends {
  if (depends?.trim()) return parseDepends(depends);
  return { type: 'all', operands: dependencies.map((task) => ({ type: 'task', task })) };
}

/** The tasks with their edges, in the order written. A name that is no task makes no edge. */
export function taskGraph(tasks: readonly Task[]): Vertex[] {
  const vertices = tasks.map((task): Vertex => ({ task, depends: dependsOf(task), before: [], after: [] }));
  const byName = new Map(vertices.map((vertex) => [vertex.task.name, vertex]));
  for (const vertex of vertices) {
    for (const name of new Set(termsOf(vertex.depends).map(({ task }) => task))) {
      const dependency = byName.get(name);
      if (dependency === undefined) continue;
      vertex.before.push(dependency);
      dependency.after.push(vertex);
    }
  }
  return vertices;
}

/** These tasks and all that they depend on, in the order written. */
export function withDependencies(tasks: readonly Task[], targets: readonly string[]): Task[] {
  const graph = taskGraph(tasks);
  const needed = new Set(graph.filter(({ task }) => targets.includes(task.name)));
  for (const { before } of needed) for (const vertex of before) needed.add(vertex);
  return graph.filter((vertex) => needed.has(vertex)).map(({ task }) => task);
}
