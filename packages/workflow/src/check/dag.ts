import { termsOf } from '@belay/expressions';
import { loopsOf } from '../spec/loops.ts';
import type { Dag, Task } from '../spec/schema.ts';
import { dependsOf, taskGraph, type Vertex } from '../spec/task-graph.ts';
import type { CheckContext } from './context.ts';
import type { Field } from './field.ts';
import { describeCycle, orderOrCycle } from './graph.ts';
import type { KnownVariables } from './known-variables.ts';
import { checkMembers } from './members.ts';
import { hasTags } from './tags.ts';

/** Returns the variables that the template's outputs may use. */
export function checkDag(context: CheckContext, field: Field, { tasks, target = '' }: Dag): KnownVariables {
  const names = tasks.map(({ name }) => name);
  field.at('target').checkTags(target);
  for (const name of hasTags(target) ? [] : target.split(/\s+/).filter(Boolean)) {
    if (!names.includes(name))
      field.at('target').error(`target '${name}' is not defined${field.suggest(name, () => names)}`);
  }
  const members = field.at('tasks').items(tasks);
  if (members.length === 0) field.at('tasks').error('must have at least one task');

  const { order, cycle } = checkEdges(members) ? orderOrCycle(taskGraph(tasks), ({ before }) => before) : {};
  if (cycle !== undefined) {
    const [{ task }] = cycle;
    const loop = describeCycle(cycle.map((vertex) => vertex.task.name));
    const at = field.at('tasks', tasks.indexOf(task), task.depends ? 'depends' : 'dependencies');
    at.error(`dependency cycle detected: ${loop}. Remove one of these dependencies.`);
  }
  const precedes = order && !cycle ? ancestry(order) : () => true;
  return checkMembers(context, field.known, { prefix: 'tasks', members, precedes });
}

/** Returns whether every `depends` could be parsed. */
function checkEdges(members: readonly [Field, Task][]): boolean {
  const names = new Set(members.map(([, { name }]) => name));
  const loops = new Set(members.flatMap(([, task]) => (loopsOf(task).length > 0 ? task.name : [])));
  const usesDepends = members.some(([, { depends }]) => depends);
  let parsed = true;
  for (const [field, task] of members) {
    if (usesDepends && task.dependencies?.length)
      field
        .at('dependencies')
        .error("cannot use both 'depends' and 'dependencies' in one DAG. Use 'depends'.");
    if (usesDepends && (task.continueOn?.failed || task.continueOn?.error))
      field.at('continueOn').error(`cannot use 'continueOn' with 'depends'. Depend on ${task.name}.Failed.`);
    const at = field.at(task.depends ? 'depends' : 'dependencies');
    const holdsTag = [task.depends, ...(task.dependencies ?? [])].some((text) => text?.includes('{{'));
    if (holdsTag) at.refuse('a dependency that holds a tag');
    const depends = holdsTag ? undefined : at.attempt(() => dependsOf(task));
    parsed &&= depends !== undefined;
    for (const { task: name, result } of depends ? termsOf(depends) : []) {
      if (!names.has(name)) at.error(`dependency '${name}' not defined${at.suggest(name, () => names)}`);
      if ((result === 'AnySucceeded' || result === 'AllFailed') && !loops.has(name))
        at.error(`${name}.${result} needs a task with a loop. Use Succeeded or Failed.`);
    }
  }
  return parsed;
}

/** Each task gets a bit set of its ancestors. The sets are computed only if some task reaches past its direct dependencies. */
function ancestry(order: readonly Vertex[]): (earlier: Task, later: Task) => boolean {
  const index = new Map(order.map(({ task }, position) => [task, position]));
  const direct = new Map(
    order.map(({ task, before }) => [task, new Set(before.map((vertex) => vertex.task))]),
  );
  const bit = (task: Task): bigint => 1n << BigInt(index.get(task) ?? 0);
  const ancestors = new Map<Task, bigint>();
  return (earlier, later) => {
    if (direct.get(later)?.has(earlier)) return true;
    for (const { task, before } of ancestors.size === 0 ? order : []) {
      const bits = before.reduce(
        (sum, parent) => sum | bit(parent.task) | (ancestors.get(parent.task) ?? 0n),
        0n,
      );
      ancestors.set(task, bits);
    }
    return ((ancestors.get(later) ?? 0n) & bit(earlier)) !== 0n;
  };
}
