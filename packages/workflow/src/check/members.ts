import type { FieldPath } from '@belay/core';
import { termsOf } from '@belay/expressions';
import { loopsOf } from '../spec/loops.ts';
import type { Dag, Task, WorkflowStep } from '../spec/schema.ts';
import { dependsOf, taskGraph, type Vertex } from '../spec/task-graph.ts';
import { checkCall, checkHooks } from './calls.ts';
import type { CheckContext } from './context.ts';
import { describeCycle, orderOrCycle } from './graph.ts';
import type { KnownVariables } from './known-variables.ts';
import { checkLoop, checkWhen } from './loops.ts';
import { indexed } from './problem-list.ts';
import { checkTags, hasTags } from './tags.ts';
import { resultsOf } from './variables.ts';

interface Boundary<M extends WorkflowStep> {
  readonly prefix: 'steps' | 'tasks';
  readonly members: readonly (readonly [FieldPath, M])[];
  /** Whether `earlier` has always ended by the time that `later` starts. */
  readonly precedes: (earlier: M, later: M) => boolean;
  readonly known: KnownVariables;
}

/** Returns the variables that the template's outputs may use. */
export function checkSteps(
  context: CheckContext,
  path: FieldPath,
  groups: WorkflowStep[][],
  known: KnownVariables,
): KnownVariables {
  const groupOf = new Map(groups.flatMap((group, index) => group.map((step) => [step, index])));
  return checkMembers(context, {
    prefix: 'steps',
    members: groups.flatMap((group, index) => indexed([...path, index], group)),
    precedes: (earlier, later) => (groupOf.get(earlier) ?? 0) < (groupOf.get(later) ?? 0),
    known,
  });
}

/** Returns the variables that the template's outputs may use. */
export function checkDag(
  context: CheckContext,
  path: FieldPath,
  dag: Dag,
  known: KnownVariables,
): KnownVariables {
  const { problems } = context;
  const { target = '' } = dag;
  const names = dag.tasks.map(({ name }) => name);
  checkTags(problems, [...path, 'target'], target, known);
  for (const name of hasTags(target) ? [] : target.split(/\s+/).filter(Boolean)) {
    if (!names.includes(name))
      problems.error(
        [...path, 'target'],
        `target '${name}' is not defined${problems.suggest(name, () => names)}`,
      );
  }
  const members = indexed([...path, 'tasks'], dag.tasks);
  if (members.length === 0) problems.error([...path, 'tasks'], 'must have at least one task');

  let precedes = (_earlier: Task, _later: Task): boolean => true;
  if (checkEdges(context, members)) {
    const { order, cycle } = orderOrCycle(taskGraph(dag.tasks), ({ before }) => before);
    if (cycle === undefined) precedes = ancestry(order);
    else {
      const [{ task }] = cycle;
      const at = [...path, 'tasks', dag.tasks.indexOf(task), task.depends ? 'depends' : 'dependencies'];
      const loop = describeCycle(cycle.map((vertex) => vertex.task.name));
      problems.error(at, `dependency cycle detected: ${loop}. Remove one of these dependencies.`);
    }
  }
  return checkMembers(context, { prefix: 'tasks', members, precedes, known });
}

/** Returns whether every `depends` could be parsed. */
function checkEdges({ problems }: CheckContext, members: readonly (readonly [FieldPath, Task])[]): boolean {
  const names = new Set(members.map(([, { name }]) => name));
  const loops = new Set(members.flatMap(([, task]) => (loopsOf(task).length > 0 ? task.name : [])));
  const usesDepends = members.some(([, { depends }]) => depends);
  let parsed = true;
  for (const [path, task] of members) {
    if (usesDepends && task.dependencies?.length) {
      problems.error(
        [...path, 'dependencies'],
        "cannot use both 'depends' and 'dependencies' in one DAG. Use 'depends'.",
      );
    }
    if (usesDepends && (task.continueOn?.failed || task.continueOn?.error)) {
      problems.error(
        [...path, 'continueOn'],
        `cannot use 'continueOn' with 'depends'. Depend on ${task.name}.Failed.`,
      );
    }
    const at = [...path, task.depends ? 'depends' : 'dependencies'];
    if ([task.depends, ...(task.dependencies ?? [])].some((text) => text?.includes('{{'))) {
      problems.refuse(at, 'a dependency that holds a tag');
      parsed = false;
      continue;
    }
    const depends = problems.attempt(at, () => dependsOf(task));
    parsed &&= depends !== undefined;
    for (const { task: name, result } of depends ? termsOf(depends) : []) {
      if (!names.has(name))
        problems.error(at, `dependency '${name}' not defined${problems.suggest(name, () => names)}`);
      if ((result === 'AnySucceeded' || result === 'AllFailed') && !loops.has(name)) {
        problems.error(at, `${name}.${result} needs a task with a loop. Use Succeeded or Failed.`);
      }
    }
  }
  return parsed;
}

/** A bit for each ancestor, worked out only if some task reaches past its direct dependencies. */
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

function checkMembers<M extends WorkflowStep>(context: CheckContext, boundary: Boundary<M>): KnownVariables {
  const { problems, library, templateScope } = context;
  const { prefix, members, precedes, known: outer } = boundary;
  const byName = new Map(members.map(([, member]) => [member.name, member]));
  const results = (member: M): string[] =>
    resultsOf(library.find(templateScope, member)?.template, loopsOf(member).length > 0).map(
      (field) => `${prefix}.${member.name}.${field}`,
    );
  const owner = (name: string): M | undefined => {
    const member = byName.get(name.split('.', 2)[1] ?? '');
    if (member === undefined || results(member).includes(name)) return member;
    // A member whose template is missing, or known only at run time, may have any output.
    return library.find(templateScope, member) ? undefined : member;
  };
  const knownAfter = (visible: (member: M) => boolean): KnownVariables => ({
    has(name) {
      const member = outer.has(name) ? undefined : owner(name);
      return member === undefined ? outer.has(name) : visible(member);
    },
    names: () => [...outer.names(), ...[...byName.values()].filter(visible).flatMap(results)],
    explain(name) {
      const remedy = prefix === 'steps' ? 'Move it to an earlier group.' : 'Add it to the dependencies.';
      const member = owner(name);
      return member && `'${member.name}' may not have ended by then. ${remedy}`;
    },
  });

  problems.names(
    members.map(([path, { name }]) => [path, name]),
    'node',
  );
  for (const [path, member] of members) {
    const before = (other: M): boolean => precedes(other, member);
    const inLoop = checkLoop(problems, path, member, knownAfter(before));
    const afterwards = knownAfter((other) => other === member || before(other));
    checkWhen(problems, [...path, 'when'], member.when, inLoop);
    checkCall(context, { path, reference: member, known: inLoop });
    checkHooks(context, path, member, {
      ...afterwards,
      has: (name) => afterwards.has(name) || inLoop.has(name),
    });
  }
  return knownAfter(() => true);
}
